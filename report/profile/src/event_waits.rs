//! Tells a wait for the user from any other.

use crate::code::{Origin, Stack};
use crate::profile::Profile;
use crate::table::Id;

/// Parts of the names of the calls in which programs wait for the user.
const EVENT_WAITS: [&str; 8] = [
    "ALooper_poll",
    "Looper::poll",
    "QEventDispatcherUNIX::processEvents",
    "SDL_WaitEvent",
    "XNextEvent",
    "g_main_context_iterat",
    "glfwWaitEvents",
    "xcb_wait_for_event",
];
/// Some of them also run the handlers of events, whose own waits lie deeper.
const DEEPEST_WAIT: usize = 6;

pub fn is_event_wait(profile: &Profile, stack: Id<Stack>) -> bool {
    let functions = profile.walk(stack).map(|it| profile.function_at(it));
    let functions = functions.map(|it| (it.name(), profile.libraries[it.library].origin));
    let in_user_space = functions.filter(|it| it.1 != Origin::Kernel);
    let is_wait = |name: &str| EVENT_WAITS.iter().any(|it| name.contains(it));
    let first = (in_user_space.take(DEEPEST_WAIT)).find(|it| is_wait(it.0) || it.1 == Origin::App);
    first.is_some_and(|it| is_wait(it.0))
}
