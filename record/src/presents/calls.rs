//! Which functions end a frame, and where a mapping has them.

use std::rc::Rc;

use frameperf_perfdata::{FileId, Mmap};
use frameperf_symbols::printable;
use rustc_hash::FxHashMap;

use crate::libraries::symfs::Symfs;
use crate::libraries::{Library, map_name};

/// A library's file name starts so, the function, and the argument that names the window.
type PresentCall = (&'static str, &'static str, Option<usize>);

/// There are few breakpoints, so the order is one of preference. Of two libraries with the same
/// function only the first is watched: the second forwards to it, or is bypassed.
const PRESENT_CALLS: [PresentCall; 13] = [
    ("libGLX.so", "glXSwapBuffers", Some(1)),
    ("libGL.so", "glXSwapBuffers", Some(1)),
    ("libEGL.so", "eglSwapBuffers", Some(1)),
    ("libSDL3", "SDL_RenderPresent", Some(0)),
    ("libSDL2", "SDL_RenderPresent", Some(0)),
    ("libSDL3", "SDL_UpdateWindowSurface", Some(0)),
    ("libSDL2", "SDL_UpdateWindowSurface", Some(0)),
    ("libSDL-1.2", "SDL_Flip", None),
    ("libSDL3", "SDL_UpdateWindowSurfaceRects", Some(0)),
    ("libSDL2", "SDL_UpdateWindowSurfaceRects", Some(0)),
    ("libSDL3", "SDL_GL_SwapWindow", Some(0)),
    ("libSDL2", "SDL_GL_SwapWindow", Some(0)),
    ("libSDL-1.2", "SDL_GL_SwapBuffers", None),
];

/// One function of one library.
#[derive(Debug)]
pub struct Call {
    /// The lower, the sooner it gets a breakpoint.
    pub rank: usize,
    /// Only the best of the calls with the same key is watched.
    pub key: String,
    /// Such as `glXSwapBuffers in libGLX.so.0.0.0`.
    pub description: String,
    pub window_argument: Option<usize>,
    file_offset: u64,
}

/// A path, a file and an offset: an APK has several libraries.
type LibraryKey = (Vec<u8>, FileId, u64);

pub struct CallFinder {
    /// The user's, in place of the present calls.
    function: Option<String>,
    symfs: Option<Symfs>,
    searched: FxHashMap<LibraryKey, (Library, Vec<Rc<Call>>)>,
    functions_found: usize,
}

impl CallFinder {
    pub fn new(function: Option<String>, symfs: Option<Symfs>) -> CallFinder {
        CallFinder {
            function,
            symfs,
            searched: FxHashMap::default(),
            functions_found: 0,
        }
    }

    /// Each with its address in the process.
    pub fn calls_in(&mut self, mmap: &Mmap, mapped_at: Option<u64>) -> Vec<(u64, Rc<Call>)> {
        let path = map_name::without_deleted(mmap.path);
        let is_of_interest = match self.function {
            Some(_) => map_name::is_file(path),
            None => present_calls_of(file_name(path)).next().is_some(),
        };
        if !is_of_interest {
            return Vec::new();
        }
        let key = (path.to_vec(), mmap.file.clone(), mmap.file_offset);
        if !(self.searched.get(&key)).is_some_and(|(library, _)| library.was_mapped_at(mapped_at)) {
            let Some(library) = Library::open(mmap, mapped_at, self.symfs.as_ref()) else {
                return Vec::new();
            };
            let searched = self.search(library, file_name(path));
            self.searched.insert(key.clone(), searched);
        }
        let placed = self.searched[&key].1.iter().filter_map(|call| {
            let within = call.file_offset.checked_sub(mmap.file_offset)?;
            (within < mmap.len).then(|| (mmap.start + within, Rc::clone(call)))
        });
        placed.collect()
    }

    fn search(&mut self, library: Library, file_name: &[u8]) -> (Library, Vec<Rc<Call>>) {
        let describe = |function: &str| format!("{function} in {}", printable(file_name));
        let Some(function) = &self.function else {
            let calls = present_calls_of(file_name).filter_map(|(rank, &(_, name, argument))| {
                Some(Rc::new(Call {
                    rank,
                    key: name.to_owned(),
                    description: describe(name),
                    window_argument: argument,
                    file_offset: library.offset_of_export(name)?,
                }))
            });
            let calls = calls.collect();
            return (library, calls);
        };
        let library = library.with_debug_file();
        let calls = library.offsets_of(function).into_iter().map(|file_offset| {
            self.functions_found += 1;
            let found = library.function_at(file_offset);
            Rc::new(Call {
                rank: self.functions_found,
                key: self.functions_found.to_string(),
                description: describe(found.as_ref().map_or(function, |it| &it.name)),
                window_argument: None,
                file_offset,
            })
        });
        let calls = calls.collect();
        (library, calls)
    }
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// With their ranks.
fn present_calls_of(file_name: &[u8]) -> impl Iterator<Item = (usize, &'static PresentCall)> {
    let ranked = PRESENT_CALLS.iter().enumerate();
    ranked.filter(|(_, (library, ..))| file_name.starts_with(library.as_bytes()))
}
