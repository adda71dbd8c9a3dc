//! What the tests of pages rely on: that keys act as a user's do, and that a page's faults are seen.

use std::fs;

use serde_json::json;

use crate::support::Lab;

const FORM: &str = r#"<!doctype html><link rel="icon" href="data:,">
<button id="a" onclick="document.title += id">a</button>
<input id="field">
<button id="b" onclick="document.title += id">b</button>"#;

#[test]
fn keys_have_their_default_actions() {
    let lab = Lab::new();
    fs::write(lab.path("form.html"), FORM).unwrap();
    for seen in lab.browse_in_both("driver.js", &["form.html"]) {
        // The focus, the buttons that were pressed, and the selected text.
        let expected = [
            "a:a:",
            "field:a:x",
            "field:a:x+ y",
            "b:ab:x+ y",
            "a:aba:x+ y",
        ];
        assert_eq!(seen, json!(expected));
    }
}

#[test]
fn a_tour_fails_on_messages_exceptions_and_what_a_policy_blocks() {
    let lab = Lab::new();
    let faults = r#"<meta http-equiv="Content-Security-Policy" content="style-src 'none'">
        <style>a {}</style><script>console.log("chatter"); alert("alarm"); throw new Error("broken")</script>"#;
    let page = FORM.replacen('\n', faults, 1);
    fs::write(lab.path("form.html"), page).unwrap();
    for mut tour in lab.tours("driver.js", &["form.html"]) {
        let output = tour.output().unwrap();
        let problems = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success());
        for problem in ["chatter", "alert: alarm", "broken", "blocked inline"] {
            assert!(problems.contains(problem), "{problem}: {problems}");
        }
    }
}
