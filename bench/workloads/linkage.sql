-- The twin of linkage.whip, with the `or` as a union. duckdb_peer.py makes the table `draw`.
CREATE TABLE account AS
SELECT i, 'account-' || i AS name, 'user' || whole(w * n / 10) || '@example.com' AS email,
  '+1-555-' || whole(x * n / 10) AS phone, 'device-' || whole(y * n / 20) AS device,
  i * 0.5 AS score
FROM draw;

CREATE TABLE linked AS
SELECT a.name AS a, b.name AS b FROM account a JOIN account b USING (email) WHERE b.i > a.i
UNION SELECT a.name, b.name FROM account a JOIN account b USING (phone) WHERE b.i > a.i
UNION SELECT a.name, b.name FROM account a JOIN account b USING (device) WHERE b.i > a.i;

SELECT count(*) FROM linked;
