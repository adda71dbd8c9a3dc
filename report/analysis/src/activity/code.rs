//! Whose code a function is, and what kind of wait a stack shows.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use frameperf_profile::{
    Collector, Function, Id, NumberedMap, Origin, Profile, Span, Stack, is_event_wait,
};
use frameperf_symbols::art::ALTERNATIVE;
use rustc_hash::{FxHashMap, FxHashSet};

use super::function_paths::FunctionPaths;
use crate::named_waits::{is_display_wait, is_gpu_wait};

/// Where programs and threads begin. They hold everything, and so say nothing.
const ENTRIES: &str = "main _start _start_main __libc_start_main __libc_start_call_main \
    __libc_start_main_impl __libc_init start_thread __start_thread __pthread_start clone clone3 \
    __clone __clone3 __GI___clone __GI___clone3 thread_start execute_native_thread_routine";
/// Names that tell how time was spent, and not on what.
const PRIMITIVES: &str = "memcpy memmove memset memcmp memchr strlen strcmp malloc calloc realloc \
    free syscall";
const RUNTIMES: &str = "libc.so libc- libm.so libm- libpthread libstdc++ libc++ libgcc_s ld-linux \
    ld-musl librt libdl [vdso";
/// How the standard libraries of C++ and Rust begin their mangled names.
const STANDARD: &str = "_ZNSt _ZNKSt _ZSt _ZNSa _ZN9__gnu_cxx _ZN3std _ZN4core _ZN5alloc";
/// Standard templates into which the compiler puts the app's lambdas.
const LAMBDA_HOSTS: &str = "_Function_handler _State_impl 6__func";

const SLEEPS: &str = "nanosleep usleep sleep";
const TRANSFERS: &str = "read write pread pwrite readv writev fsync fdatasync sync msync open openat \
    close rename unlink stat fstat lstat ftruncate fread fwrite fflush fclose recv recvmsg recvfrom \
    send sendmsg sendto connect filemap_fault io_schedule";
const POLLS: &str = "poll ppoll select pselect epoll_wait epoll_pwait ioctl waitpid wait4";
const OTHER_CALLS: &str = "mmap munmap madvise mprotect sched_yield fork syscall";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The app's, named or not.
    Own,
    /// Of a library that the system provides.
    Library,
    /// The kernel, the language's runtime and the like: only ever a tool in its caller's hands.
    Tool,
    Entry,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum WaitKind {
    Sleep,
    Transfer,
    /// For a file descriptor or a child, which another thread may well stand behind.
    Poll,
    /// For a lock, a condition or whatever else another thread ends.
    Sync,
    Idle,
    Display,
    Gpu,
}

/// Shorter waits for I/O come in bursts, in which some thread always happens to stop.
const SHORTEST_READ: u64 = 4_000_000;

impl WaitKind {
    /// Whether a wait of this kind may have been for another thread.
    pub fn may_await(self, span: &Span) -> bool {
        match self {
            Self::Sync | Self::Poll => true,
            // It may be a pipe that another thread writes to.
            Self::Transfer => span.waker.is_some() || span.length() >= SHORTEST_READ,
            Self::Idle => span.waker.is_some(),
            Self::Display | Self::Gpu | Self::Sleep => false,
        }
    }
}

/// What is worked out once for all stacks that have the same functions.
pub struct Calls {
    /// Distinct, from the root.
    pub functions: Vec<Id<Function>>,
    /// The app's innermost function, which may be `main`, or else the leaf.
    pub place: Id<Function>,
    /// What the innermost of the garbage collector's functions does, if there is one.
    pub collector: Option<Collector>,
}

impl Calls {
    pub fn collects_garbage(&self) -> bool {
        self.collector == Some(Collector::Collecting)
    }

    /// The function that called `place`.
    pub fn caller(&self) -> Option<Id<Function>> {
        let outwards = self.functions.iter().rev().copied();
        outwards.skip_while(|it| *it != self.place).nth(1)
    }
}

pub struct Code<'a> {
    profile: &'a Profile,
    /// By function.
    roles: Vec<OnceCell<Role>>,
    paths: RefCell<FunctionPaths>,
    /// By the number of a path.
    calls: RefCell<Vec<Option<Rc<Calls>>>>,
    wait_kinds: RefCell<FxHashMap<Id<Stack>, WaitKind>>,
}

impl<'a> Code<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            roles: profile.functions.map(|_| OnceCell::new()),
            paths: FunctionPaths::new(profile).into(),
            calls: RefCell::default(),
            wait_kinds: RefCell::default(),
        }
    }

    pub fn role(&self, function: Id<Function>) -> Role {
        *self.roles[function.index()].get_or_init(|| role_of(self.profile, function))
    }

    /// `main` is never to blame, but it is a place in the app's code.
    pub fn is_own_or_main(&self, function: Id<Function>) -> bool {
        self.role(function) == Role::Own || is_main(self.profile, function)
    }

    pub fn function(&self, stack: Id<Stack>) -> Id<Function> {
        self.profile.locations[self.profile.stacks[stack].location].function
    }

    /// The stack itself, and then those of its callers.
    pub fn outwards(&self, stack: Id<Stack>) -> impl Iterator<Item = Id<Stack>> + '_ {
        std::iter::successors(Some(stack), |&it| self.profile.stacks[it].parent)
    }

    /// The call by which to place the stack's last function: that of the app's nearest function
    /// with a name. Stripped code needs any name, so there a library's or an entry point's will do.
    pub fn named_caller(&self, stack: Id<Stack>) -> Option<Id<Stack>> {
        let is_named = |function| self.profile.functions[function].is_resolved;
        let callee = self.function(stack);
        self.outwards(stack).find(|&it| {
            let caller = self.function(it);
            let will_do = match is_named(callee) {
                true => self.is_own_or_main(caller),
                false => self.role(caller) != Role::Tool,
            };
            caller != callee && is_named(caller) && will_do
        })
    }

    /// The part of the stack that ends in the app's innermost function, which may be `main`.
    pub fn own_part(&self, stack: Id<Stack>) -> Option<Id<Stack>> {
        (self.outwards(stack)).find(|&it| self.is_own_or_main(self.function(it)))
    }

    /// The same for all stacks that have the same functions.
    pub fn path_number(&self, stack: Id<Stack>) -> usize {
        self.paths.borrow_mut().number(self.profile, stack)
    }

    /// Adds up the times of the samples that have the same functions, in the order of their first.
    pub fn by_calls(
        &self,
        samples: impl Iterator<Item = (Id<Stack>, f64)>,
    ) -> impl Iterator<Item = (Rc<Calls>, f64)> {
        let mut sums = NumberedMap::default();
        for (stack, time) in samples {
            sums.entry(self.path_number(stack))
                .or_insert((stack, 0.0))
                .1 += time;
        }
        sums.into_values()
            .map(|(stack, time)| (self.calls(stack), time))
    }

    pub fn calls(&self, stack: Id<Stack>) -> Rc<Calls> {
        let find = || {
            let mut functions = Vec::from_iter(self.outwards(stack).map(|it| self.function(it)));
            functions.reverse();
            let mut seen = FxHashSet::default();
            functions.retain(|&function| seen.insert(function));
            let mut innermost_first = functions.iter().rev();
            Rc::new(Calls {
                collector: innermost_first
                    .find_map(|&it| Collector::of(&self.profile.functions[it])),
                functions,
                place: self.function(self.own_part(stack).unwrap_or(stack)),
            })
        };
        let (number, mut known) = (self.path_number(stack), self.calls.borrow_mut());
        if known.len() <= number {
            known.resize(number + 1, None);
        }
        known[number].get_or_insert_with(find).clone()
    }

    pub fn wait_kind(&self, stack: Id<Stack>) -> WaitKind {
        let find = || {
            let names = || (self.profile.walk(stack)).map(|it| self.profile.function_at(it).name());
            match () {
                () if names().any(is_gpu_wait) => WaitKind::Gpu,
                () if names().any(is_display_wait) => WaitKind::Display,
                () if is_event_wait(self.profile, stack) => WaitKind::Idle,
                () if self.calls_one_of(stack, SLEEPS) => WaitKind::Sleep,
                () if self.calls_one_of(stack, POLLS) => WaitKind::Poll,
                () if self.calls_one_of(stack, TRANSFERS) => WaitKind::Transfer,
                () => WaitKind::Sync,
            }
        };
        *self
            .wait_kinds
            .borrow_mut()
            .entry(stack)
            .or_insert_with(find)
    }

    /// Whether a sample caught its thread on the way into or out of the kernel.
    pub fn is_at_system_call(&self, stack: Id<Stack>) -> bool {
        self.calls_one_of(stack, TRANSFERS) || self.calls_one_of(stack, OTHER_CALLS)
    }

    pub fn yields(&self, stack: Id<Stack>) -> bool {
        self.calls_one_of(stack, "sched_yield pthread_spin_lock")
    }

    /// Only the system's frames at the stack's end count.
    fn calls_one_of(&self, stack: Id<Stack>, calls: &str) -> bool {
        let functions = self.outwards(stack).map(|it| self.function(it));
        let mut tools = functions.take_while(|&it| self.role(it) == Role::Tool);
        tools.any(|it| {
            let name = plain_call(self.profile.functions[it].name());
            words(calls).any(|call| call == name)
        })
    }
}

/// Whether a function is the app's, as findings see it: no runtime, allocator or standard template.
pub fn is_own_code(profile: &Profile, function: Id<Function>) -> bool {
    let origin = profile.libraries[profile.functions[function].library].origin;
    matches!(origin, Origin::App | Origin::Jit)
        && (role_of(profile, function) == Role::Own || is_main(profile, function))
}

fn is_main(profile: &Profile, function: Id<Function>) -> bool {
    profile.functions[function].raw_name() == b"main"
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split_ascii_whitespace()
}

/// A system call's name without what C libraries add, as in `__GI___libc_pwrite64@GLIBC_2.17`.
fn plain_call(name: &str) -> &str {
    let name = name.split(['@', '(']).next().unwrap_or(name);
    let name = ["GI_", "libc_", "clock_"]
        .iter()
        .fold(name, |name, prefix| {
            let name = name.trim_start_matches('_');
            name.strip_prefix(prefix).unwrap_or(name)
        });
    ["_nocancel", "_time64", "64"]
        .iter()
        .fold(name, |name, it| name.trim_end_matches(it))
}

fn role_of(profile: &Profile, function: Id<Function>) -> Role {
    let function = &profile.functions[function];
    let library = &profile.libraries[function.library];
    let raw = String::from_utf8_lossy(function.raw_name());
    let bare = raw.split('@').next().unwrap_or_default();
    let is_own = matches!(profile.origin_of(function), Origin::App | Origin::Jit);
    // Shared code may be the app's if one of its functions is.
    let mut sharers = raw.split(ALTERNATIVE);
    let is_standard = sharers.all(|name| words(STANDARD).any(|it| name.starts_with(it)))
        || raw.starts_with("_R")
            && ["std::", "core::", "alloc::"]
                .iter()
                .any(|it| function.name().starts_with(it));
    let is_allocator = ["_Znw", "_Zna", "_Zdl", "_Zda"]
        .iter()
        .any(|it| raw.starts_with(it));
    if words(ENTRIES).any(|it| it == bare) || raw.starts_with("_ZL15__pthread_start") {
        Role::Entry
    } else if library.origin == Origin::Kernel
        || library.origin == Origin::Unknown
        || is_allocator
        || raw.ends_with("@plt")
        || words(PRIMITIVES).any(|it| it == bare.trim_start_matches('_'))
        || words(RUNTIMES).any(|it| library.file_name().starts_with(it))
        || is_standard && !words(LAMBDA_HOSTS).any(|it| raw.contains(it))
    {
        Role::Tool
    } else if is_own {
        Role::Own
    } else {
        Role::Library
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn system_calls_are_known_under_all_their_spellings() {
        for (name, plain) in [
            ("__GI___libc_pwrite64", "pwrite"),
            ("clock_nanosleep@GLIBC_2.2.5", "nanosleep"),
            ("__clock_nanosleep_time64", "nanosleep"),
            ("__read_nocancel", "read"),
            ("pthread_cond_wait", "pthread_cond_wait"),
        ] {
            assert_eq!(super::plain_call(name), plain);
        }
    }
}
