//! Methods that ART compiled, with their stack maps and their bytecode.

use frameperf_symbols::stack_maps::{CompiledMethod, OatVersion, PlacedMethod};
use frameperf_symbols::{Binary, Catalog};

const METHODS: usize = 16;
const PLACES: usize = 256;

/// An oat file, or a recorder's copy of a method with its name for a path; and then a dex file.
/// Returns how many addresses were placed.
pub fn stack_maps(input: &[u8]) -> usize {
    let mut catalog = Catalog::default();
    catalog.add(&input.to_vec().into(), |_| true);
    if let Ok(binary) = Binary::from_bytes(input.to_vec())
        && let Some(version) = OatVersion::of(&binary)
    {
        let methods = binary.symbols().iter().take(METHODS).filter_map(|it| {
            let range = it.address..it.address.checked_add(it.size)?;
            Some((
                it.name,
                CompiledMethod::in_oat_file(&binary, version, range)?,
            ))
        });
        return methods.map(|it| place(&catalog, it.0, &it.1)).sum();
    }
    CompiledMethod::parse(input).map_or(0, |method| {
        assert_eq!(
            CompiledMethod::parse(&method.to_bytes()).as_ref(),
            Some(&method)
        );
        place(&catalog, method.path, &method)
    })
}

fn place(catalog: &Catalog, name: &[u8], code: &CompiledMethod) -> usize {
    let Ok(mut method) = PlacedMethod::new(catalog, name, code) else {
        return 0;
    };
    let offsets = (0..=code.code.len()).step_by(1 + code.code.len() / PLACES);
    let placed = offsets.filter_map(|offset| method.at(offset as u64));
    placed
        .inspect(|spans| assert_eq!(spans[0].method, name))
        .count()
}
