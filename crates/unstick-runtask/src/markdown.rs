//! Puts text from configurations, plans and logs into Markdown so that it stays text.

/// `text` on one line and in at most `limit` bytes, and so in at most as many characters.
pub(super) fn line(text: &str, limit: usize) -> String {
    const MORE: char = '…';
    let mut line = String::new();
    for word in text.split(is_gap).filter(|word| !word.is_empty()) {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    if line.len() > limit {
        while line.len() + MORE.len_utf8() > limit && line.pop().is_some() {}
        line.push(MORE);
    }
    line
}

/// Spaces, line breaks, and the marks that reverse the direction of what follows.
fn is_gap(c: char) -> bool {
    matches!(c, ' ' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') || c.is_control()
}

/// A code span of the first `limit` bytes of `text`; at most three times as long, plus four.
pub(super) fn code(text: &str, limit: usize) -> String {
    let text = line(text, limit);
    let longest = text.split(|c| c != '`').map(str::len).max();
    match longest.unwrap_or_default() {
        0 if text.is_empty() => text,
        0 => format!("`{text}`"),
        run => format!("{0} {text} {0}", "`".repeat(run + 1)),
    }
}

/// The first `limit` bytes of a sentence; at most twice as long, plus one. Its `code spans` stay,
/// and nothing else in it is markup. It must not start a line.
pub(super) fn prose(text: &str, limit: usize) -> String {
    let text = line(text, limit);
    let mut out = String::new();
    let mut parts = text.split('`');
    while let Some(plain) = parts.next() {
        escape(plain, &mut out);
        match parts.next() {
            Some(span) if parts.clone().next().is_some() => out.push_str(&code(span, limit)),
            Some(unclosed) => escape(unclosed, &mut out),
            None => {}
        }
    }
    out
}

fn escape(plain: &str, out: &mut String) {
    for piece in plain.split_inclusive(' ') {
        let word = piece.trim_end_matches(' ');
        // Renderers link bare URLs and addresses, escaped or not.
        if word.contains("//") || word.contains('@') || word.to_ascii_lowercase().contains("www.") {
            out.push_str(&piece.replacen(word, &format!("`{word}`"), 1));
            continue;
        }
        for c in piece.chars() {
            if "\\*_[]<>&~|#!$".contains(c) {
                out.push('\\');
            }
            out.push(c);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::{code, line, prose};

    /// What a reader sees of `markdown`, which must be one paragraph of text and code.
    fn rendered(markdown: &str) -> String {
        let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES | Options::ENABLE_MATH;
        let mut seen = String::new();
        for event in Parser::new_ext(&format!("x {markdown}"), options) {
            match event {
                Event::Text(text) | Event::Code(text) => seen.push_str(&text),
                Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                other => panic!("{markdown:?} has markup: {other:?}"),
            }
        }
        seen.split_off(1).trim().to_owned()
    }

    #[test]
    fn bare_links_become_code() {
        let text = prose("see https://a.example, WWW.b.example or `c_d` e_f", 100);
        assert_eq!(
            text,
            r"see `https://a.example,` `WWW.b.example` or `c_d` e\_f"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

        #[test]
        fn text_stays_text(text in r"([ab é`*_<>\[\]()!#&;~|$@/\\\n-]|&lt;|<b>|//){0,24}", limit in 3..60_usize) {
            let expected = line(&text, limit);
            prop_assert!(expected.len() <= limit);
            prop_assert_eq!(&rendered(&code(&text, limit)), &expected);
            let bare = |text: &str| text.replace(['`', ' '], "");
            prop_assert_eq!(bare(&rendered(&prose(&text, limit))), bare(&expected));
            prop_assert!(code(&text, limit).len() <= 3 * limit + 4);
            prop_assert!(prose(&text, limit).len() <= 2 * limit + 1);
        }
    }
}
