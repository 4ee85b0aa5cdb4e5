# shellcheck shell=bash
# Makes NAME.crt and NAME.key for each kind of certificate that the table names.

# request NAME COMMON-NAME OPTION…
request() {
  openssl req -new -nodes -keyout "$1.key" -subj "/CN=$2" "${@:3}"
  chmod 600 "$1.key"
}
curve=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1)

own_root() {
  request "$1" "$2" -x509 -days 2 -out "$1.crt" "${curve[@]}" "${@:3}"
}

# version_3 NAME COMMON-NAME ISSUER EXTENSION
version_3() {
  request "$1" "$2" -out "$1.csr" "${curve[@]}"
  echo "$4" >extension
  openssl x509 -req -in "$1.csr" -days 2 -CA "$3.crt" -CAkey "$3.key" -extfile extension -out "$1.crt"
}

# version_1 NAME COMMON-NAME ISSUER DAYS KEY-OPTION…
version_1() {
  local signing=(-in "$1.csr" -CA "$3.crt" -CAkey "$3.key" -out "$1.crt") dates=(-days "$4")
  request "$1" "$2" -out "$1.csr" "${@:5}"
  # Later releases of OpenSSL make one only when asked, and take no negative days.
  if openssl req -help 2>&1 | grep -q x509v1; then
    (($4 > 0)) || dates=(-not_before 20200101000000Z -not_after 20200102000000Z)
    openssl req -x509v1 -config /dev/null "${signing[@]}" "${dates[@]}"
  else
    openssl x509 -req "${signing[@]}" "${dates[@]}"
  fi
  openssl x509 -in "$1.crt" -noout -text | grep -q 'Version: 1'
}

own_root root root.test
own_root impostor root.test
own_root limited limited.test -addext 'nameConstraints=critical,permitted;DNS:elsewhere.test'
own_root self db.test
version_3 middle middle.test root basicConstraints=critical,CA:TRUE
version_3 named db.test root subjectAltName=DNS:other.test
version_3 wild '*.db.test' root basicConstraints=CA:FALSE
version_3 trespassing db.test limited basicConstraints=CA:FALSE
version_1 old db.test root 2 -newkey rsa:2048
version_1 client certified root 2 "${curve[@]}"
version_1 expired db.test root -1 "${curve[@]}"
version_1 chained db.test middle 2 "${curve[@]}"
version_1 unauthorized db.test wild 2 "${curve[@]}"
version_1 old_trespassing db.test limited 2 "${curve[@]}"
request p521 db.test -x509 -days 2 -out p521.crt -newkey ec -pkeyopt ec_paramgen_curve:secp521r1
cat middle.crt >>chained.crt
cat root.crt middle.crt >both.crt
cat root.crt wild.crt >with_leaf.crt
