//! Proxies, each of which is a stand-in on loopback.

use super::{PROMPTING, Style};
use crate::standin::{Response, StandIn};
use crate::{Folder, Ran};
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

fn endpoint(is_secure: bool) -> (Folder, StandIn) {
    let style = Style::Openai;
    let (folder, server) = style.serving_with("retries = 0", PROMPTING, [style.says("Hello")]);
    if is_secure {
        folder.write("roots.pem", server.secure_as("127.0.0.1"));
        folder.write("whip.toml", folder.read("whip.toml").replace("http:", "https:"));
    }
    (folder, server)
}

fn ask(folder: &Folder, variables: &[(&str, &str)]) -> String {
    let mut command = folder.real_command(&["dev", "main.whip"]);
    command.env("SSL_CERT_FILE", folder.path("roots.pem")).envs(variables.iter().copied());
    Ran::of(&mut command.into()).stdout
}

#[test]
fn a_request_goes_where_the_variables_say_or_nowhere() {
    // Whether it is secure, the variable for the proxy, another, and the requests that each server gets.
    for (is_secure, name, other, expected) in [
        (true, "HTTPS_PROXY", ("all_proxy", "socks5://SERVER"), (1, 0)),
        (true, "all_proxy", ("no_proxy", "127.0.0.2"), (1, 0)),
        (true, "all_proxy", ("no_proxy", "127.0.0.0/8"), (0, 1)),
        (true, "all_proxy", ("https_proxy", "gopher://me:hunter2@SERVER"), (0, 0)),
        (true, "http_proxy", ("no_proxy", ""), (0, 1)),
        (false, "http_proxy", ("no_proxy", ""), (0, 1)),
    ] {
        let (folder, server) = endpoint(is_secure);
        let proxy = StandIn::scripted([Response::text(403, "")]);
        let value = other.1.replace("SERVER", &server.url()["http://".len()..]);
        let report = ask(&folder, &[(name, &proxy.url()), (other.0, &value)]);
        assert_eq!((proxy.requests().len(), server.requests().len()), expected, "{name} {other:?}");
        assert_eq!(report.contains("Hello"), expected.1 == 1, "{report}");
        assert!(!report.contains("hunter2"));
    }
}

#[test]
fn a_socks_proxy_carries_the_request() {
    let ((folder, server), listener) = (endpoint(true), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("socks5://{}", listener.local_addr().unwrap());
    let target = server.url().replace("http://", "");
    let proxy = thread::spawn(move || -> io::Result<()> {
        let (mut client, mut greeting) = (listener.accept()?.0, [0; 2]);
        client.read_exact(&mut greeting)?;
        client.read_exact(&mut vec![0; greeting[1].into()])?;
        client.write_all(&[5, 0])?;
        client.read_exact(&mut [0; 10])?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        let onward = TcpStream::connect(target)?;
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &onward));
            io::copy(&mut &onward, &mut &client).map(drop)
        })
    });
    assert!(ask(&folder, &[("ALL_PROXY", &url)]).contains("Hello"));
    crate::workers::wait_until(|| proxy.is_finished());
}
