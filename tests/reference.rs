//! Keeps `docs/reference` in step with the definitions.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

#[test]
fn the_reference_pages_are_current() -> std::io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/reference");
    let mut pages = BTreeMap::from_iter(terrace::tools::reference::pages(&terrace::registry()));
    if std::env::var_os("TERRACE_BLESS").is_some_and(|value| value == "1") {
        fs::create_dir_all(&folder)?;
        for (name, text) in &pages {
            fs::write(folder.join(name), text)?;
        }
    }
    for entry in fs::read_dir(&folder)? {
        let entry = entry?;
        let name = entry.file_name().display().to_string();
        let page = pages
            .remove(&name)
            .unwrap_or_else(|| panic!("docs/reference/{name} describes nothing"));
        assert!(
            fs::read_to_string(entry.path())? == page,
            "docs/reference/{name} is stale: run ./dev bless"
        );
    }
    assert!(
        pages.is_empty(),
        "docs/reference lacks {:?}: run ./dev bless",
        pages.keys()
    );
    Ok(())
}
