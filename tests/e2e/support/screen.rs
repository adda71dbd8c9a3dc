//! An X server of the test's own, on which Mesa draws in software.

use std::process::Command;

use frameperf_testkit::has_tools;

use super::process::Running;

pub struct Screen {
    server: Running,
    display: String,
}

impl Screen {
    /// `None` means a missing tool.
    pub fn start() -> Option<Screen> {
        has_tools(&["Xvfb"]).then_some(())?;
        let arguments = [
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-noreset",
            "-screen",
            "0",
            "320x240x24",
        ];
        let mut server = Running::start(Command::new("Xvfb").args(arguments));
        let display = format!(":{}", server.first_line());
        Some(Screen { server, display })
    }

    pub fn show(&self, mut command: Command) -> Command {
        command
            .env("DISPLAY", &self.display)
            .env_remove("WAYLAND_DISPLAY");
        command
    }
}

impl Drop for Screen {
    /// Lets it remove its socket.
    fn drop(&mut self) {
        self.server.signal("TERM");
        self.server.wait();
    }
}
