//! Windows images and their PDB files, from Clang and lld, compared with LLVM's own tools.

use frameperf_symbols::cache::{LocalSource, Needed, collect};
use frameperf_symbols::{Binary, DebugInfo, Finder, Found, SearchOptions, Wanted, demangle};

use crate::support::{Workshop, hex};

const SOURCE: &str = "
#define FRAME __attribute__((noinline))
volatile int sink;
static inline __attribute__((always_inline)) void count() { sink = sink + 1; }
FRAME static void hidden(int value) { sink = value; count(); sink = 2; }
struct Game { FRAME __declspec(dllexport) void tick(int value); FRAME void tick(float value); };
void Game::tick(int value) { hidden(value); tick(1.5f); sink = 3; }
void Game::tick(float value) { hidden(int(value)); sink = 4; }
extern \"C\" { int _fltused; __declspec(dllexport) void leaf() { sink = 5; } }
";
/// Past the first instruction of `hidden`.
const INTO_INLINED_CALL: u64 = 6;
const COMPILE: &str = "clang++ --target=x86_64-pc-windows-msvc -O1 -c game.cpp -o game.obj";
const LINK: &str = "lld-link /dll /noentry /nodefaultlib game.obj /lldmap:game.map";

fn workshop() -> Option<Workshop> {
    let shop = Workshop::with(&["clang++", "lld-link", "llvm-symbolizer", "llvm-readobj"])?;
    shop.write("game.cpp", SOURCE);
    Some(shop)
}

/// By the linker's map, relative to the image.
fn address(shop: &Workshop, function: &str) -> u64 {
    let map = shop.sh("cat game.map");
    let line = map.lines().find(|it| it.contains(function)).unwrap();
    hex(line.split(' ').next().unwrap())
}

fn find(shop: &Workshop, image: &Binary, options: SearchOptions) -> Found {
    let path = shop.path("game.dll");
    Finder::new(options).find(&Wanted {
        path: path.as_os_str().as_encoded_bytes(),
        build_id: image.build_id(),
        ..Wanted::default()
    })
}

/// The names a few bytes into the four functions.
fn names(shop: &Workshop, found: &Found) -> [String; 4] {
    ["tick(int)", "tick(float)", "hidden", "leaf"].map(|function| {
        let symbol = found.symbol(address(shop, function) + 5);
        symbol.map_or("-".into(), |it| demangle(it.name).into_owned())
    })
}

#[test]
fn a_pdb_gives_names_and_lines_only_to_its_own_build() {
    let Some(shop) = workshop() else { return };
    shop.sh(&format!("{COMPILE} -g -gcodeview; {LINK} /debug"));
    let image = shop.open("game.dll");
    let guid =
        shop.sh("llvm-pdbutil dump --summary game.pdb | sed -n 's/.*GUID: //p' | tr -d '{}\n-'");
    let id = image.build_id().unwrap().to_string();
    assert_eq!(id, format!("{}00000001", guid.to_lowercase()));

    let found = find(&shop, &image, SearchOptions::default());
    let all = ["Game::tick(int)", "Game::tick(float)", "hidden", "leaf"];
    assert_eq!(names(&shop, &found), all);
    let place = address(&shop, "hidden") + INTO_INLINED_CALL;
    let lines = DebugInfo::new(found.debug.as_ref().unwrap())
        .unwrap()
        .frames(place);
    let lines = Vec::from_iter(lines.iter().map(|it| it.line.unwrap().to_string()));
    let theirs = shop.sh(&format!(
        "llvm-symbolizer --relative-address --obj game.dll {place} | cut -s -d: -f2"
    ));
    assert_eq!(lines, ["4", "5"]);
    assert_eq!(lines, Vec::from_iter(theirs.lines()));

    let cache = Some(shop.path("cache"));
    let path = shop.path("game.dll");
    let needed = Needed {
        wanted: Wanted {
            path: path.as_os_str().as_encoded_bytes(),
            build_id: image.build_id(),
            ..Wanted::default()
        },
        ..Needed::default()
    };
    let mut source = LocalSource::new(SearchOptions::default());
    collect(&shop.path("cache"), &[needed], None, &mut [&mut source]).unwrap();

    // The PDB of the next build has the same name.
    shop.sh(&format!(
        "mv game.dll old; mkdir kept; mv game.pdb kept/renamed; {LINK} /debug /align:8192 /lldmap:new.map; mv old game.dll"
    ));
    let found = find(&shop, &image, SearchOptions::default());
    assert_eq!(names(&shop, &found), [all[0], "-", "-", "-"]);
    assert!(
        found.warnings[0].contains("game.pdb: its build-id is"),
        "{found:?}"
    );
    let symdirs = vec![shop.path("kept")];
    for options in [
        SearchOptions {
            symdirs,
            ..SearchOptions::default()
        },
        SearchOptions {
            cache,
            ..SearchOptions::default()
        },
    ] {
        assert_eq!(names(&shop, &find(&shop, &image, options)), all);
    }
}

#[test]
fn coff_symbols_and_dwarf_give_names_and_lines() {
    let Some(shop) = workshop() else { return };
    shop.sh(&format!("{COMPILE} -gdwarf; {LINK} /debug:dwarf"));
    let image = shop.open("game.dll");
    let found = find(&shop, &image, SearchOptions::default());
    let all = [
        "Game::tick(int)",
        "Game::tick(float)",
        "hidden(int)",
        "leaf",
    ];
    assert_eq!(names(&shop, &found), all);
    let lines = DebugInfo::new(&image)
        .unwrap()
        .frames(address(&shop, "hidden") + INTO_INLINED_CALL);
    assert_eq!(
        Vec::from_iter(lines.iter().map(|it| it.line)),
        [Some(4), Some(5)]
    );
}
