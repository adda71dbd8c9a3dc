//! Downloads from a debuginfod server that the test runs on the loopback interface.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use frameperf_testkit::{Workload, has_tools, run};

/// Answers every request with `body`, or with 404. Returns its URL and the requests.
fn serve(body: Option<Vec<u8>>) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (note, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = note.send(head[0].clone());
            let (status, body) = body.as_deref().map_or((404, &[][..]), |it| (200, it));
            let size = body.len();
            let _ = write!(
                stream,
                "HTTP/1.0 {status} \r\nContent-Length: {size}\r\n\r\n"
            );
            let _ = stream.write_all(body);
        }
    });
    (url, requests)
}

#[test]
fn a_stripped_program_gets_names_only_from_its_own_build() {
    let lab = lab!(Workload::new("shares.c"), Workload::new("jit.c"));
    if !has_tools(&["curl", "strip"]) {
        return;
    }
    let unstripped = lab.read("shares");
    run(&mut lab.command("strip shares"));
    lab.record("-f 1000 -- ./shares 100");
    let report = |url: &str, cache: &str| {
        let mut command = lab.frameperf("report --sort symbol");
        command.env("DEBUGINFOD_URLS", url).env("no_proxy", "*");
        command.env("DEBUGINFOD_CACHE_PATH", lab.path(cache));
        let output = command.env("DEBUGINFOD_TIMEOUT", "2").output().unwrap();
        assert!(output.status.success());
        let is_named = String::from_utf8_lossy(&output.stdout).contains(" work");
        (is_named, String::from_utf8(output.stderr).unwrap())
    };

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for (url, warning) in [
        (serve(Some(lab.read("jit"))).0, "it is not the debuginfo"),
        (
            format!("http://{}", silent.local_addr().unwrap()),
            "cannot download",
        ),
        (serve(None).0, "no debuginfod server has"),
    ] {
        let (is_named, said) = report(&url, "misses");
        assert!(!is_named && said.contains(warning), "{said}");
    }

    let (url, requests) = serve(Some(unstripped));
    let url = url.replace("//", "//me:password@");
    assert!(report(&url, "cache").0);
    let asked: Vec<_> = requests.try_iter().collect();
    assert!(asked[0].starts_with("GET /buildid/") && asked[0].contains("/debuginfo "));
    assert!(report(&url, "cache").0);
    assert!(requests.try_iter().all(|again| again != asked[0]));
}
