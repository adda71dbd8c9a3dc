//! A real terminal: tmux, with a server of the test's own.

use std::fs;
use std::process::Command;

use frameperf_testkit::run;

use super::lab::{FRAMEPERF, Lab};
use super::process::wait_until;

pub struct Tmux<'a>(&'a Lab);

impl<'a> Tmux<'a> {
    /// Starts an interactive shell, whose `browse` leaves the browser's pid in a file.
    pub fn start(lab: &'a Lab) -> Self {
        let script = format!("echo $$ >pid; exec '{FRAMEPERF}' report \"$@\"");
        fs::write(lab.path("browse"), script).unwrap();
        let tmux = Self(lab);
        tmux.run("-f /dev/null new-session -d -x 90 -y 30 env PS1=ready: sh -i");
        tmux.wait_for("ready:");
        tmux
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.0.command(&format!("tmux -u -S socket {arguments}"));
        command.env_remove("TMUX").env_remove("NO_COLOR");
        command.env("LC_ALL", "C.UTF-8");
        command
    }

    pub fn run(&self, arguments: &str) -> String {
        run(&mut self.command(arguments))
    }

    pub fn type_line(&self, line: &str) {
        run(self.command("send-keys").args([line, "Enter"]));
    }

    pub fn press(&self, keys: &str, expected: &str) -> String {
        self.run(&format!("send-keys {keys}"));
        self.wait_for(expected)
    }

    pub fn wait_for(&self, text: &str) -> String {
        let screen = || self.run("capture-pane -p");
        wait_until(&format!("{text:?} on the screen"), || {
            screen().contains(text)
        });
        screen()
    }

    pub fn modes(&self) -> String {
        let mut ask = self.command("display-message -p");
        let terminal = run(ask.arg("#{pane_tty} #{alternate_on} #{cursor_flag}"));
        let device = terminal.split(' ').next().unwrap();
        run(&mut self.0.command(&format!("stty -g -F {device}"))) + &terminal
    }

    pub fn pid(&self) -> String {
        String::from_utf8(self.0.read("pid")).unwrap().trim().into()
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        let _ = self.command("kill-server").output();
    }
}
