//! Tells JavaScript of a panic. The trap that follows one carries no message.

use unstick_core::secrets::redact;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(js_namespace = imports)]
extern "C" {
    fn panicked(location: &str, message: &str);
}

#[wasm_bindgen(start)]
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(ToString::to_string);
        let formatted = panic.payload().downcast_ref::<String>().map(String::as_str);
        let message = formatted.or_else(|| panic.payload().downcast_ref().copied());
        // A message can quote the text that was being read.
        let message = redact(message.unwrap_or_default());
        panicked(&location.unwrap_or_default(), &message);
    }));
}

/// Panics. No input is known to do that, so this is how the tests see what a panic reports.
#[wasm_bindgen]
#[expect(clippy::panic, reason = "that is its purpose")]
pub fn provoke_panic(message: &str) {
    panic!("{message}");
}
