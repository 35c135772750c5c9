//! Paths in `unstick.toml` start from its directory, and those of findings from what was typed.

use crate::Options;
use crate::configuration::normalize;

/// Respells each path in `ignore_at`, from the directory `home`, as findings under `roots` spell it.
///
/// `real_path` gives the absolute path, without links, of whatever exists. A place that does not
/// exist is an address, and stays as it is. Paths use `/`.
pub fn rebase_ignored_paths(
    options: &mut Options,
    home: &str,
    roots: &[String],
    real_path: impl Fn(&str) -> Option<String>,
) {
    let roots = Vec::from_iter(
        roots
            .iter()
            .filter_map(|root| Some((root, real_path(root)?))),
    );
    for places in options.ignore_at.values_mut() {
        for place in std::mem::take(places) {
            let whole = if place.starts_with('/') {
                place.clone()
            } else {
                format!("{home}/{place}")
            };
            match real_path(&whole).filter(|_| !place.is_empty()) {
                Some(wanted) => places.extend(
                    roots
                        .iter()
                        .map(|(root, here)| respell(root, here, &wanted)),
                ),
                None => places.push(place),
            }
        }
    }
}

/// The absolute path `wanted`, spelled from `root`, whose own absolute path is `here`.
fn respell(root: &str, here: &str, wanted: &str) -> String {
    let [here, wanted] =
        [here, wanted].map(|path| Vec::from_iter(path.split('/').filter(|it| !it.is_empty())));
    let shared = here.iter().zip(&wanted).take_while(|(a, b)| a == b).count();
    let up = "/..".repeat(here.len() - shared);
    let down = wanted.get(shared..).unwrap_or_default().join("/");
    normalize(&format!("{root}{up}/{down}"))
}
