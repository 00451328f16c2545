//! Joins the page's modules, its style sheets and the data into one file.
//!
//! The modules become one script when their `import` and `export` words are dropped. So each import takes one
//! line, top-level names are distinct across modules, and a module is listed after those that it runs at load.

use std::io::{self, Write};

use serde_json::Value;

macro_rules! sources {
    ($($path:literal),+ $(,)?) => { concat!($(include_str!(concat!("../page/", $path))),+) };
}

const FRAME: &str = sources!("index.html");
const STYLE: &str = sources!("style/theme.css", "style/layout.css", "style/controls.css");
const MODULES: &str = sources!(
    "bisect.js",
    "dom.js",
    "format.js",
    "theme.js",
    "tooltip.js",
    "surface.js",
    "table.js",
    "timeline/viewport.js",
    "timeline/model.js",
    "timeline/axis.js",
    "timeline/bars.js",
    "timeline/counter.js",
    "timeline/scene.js",
    "timeline/details.js",
    "timeline/gestures.js",
    "timeline/timeline.js",
    "sections/timeline.js",
    "sections/histogram.js",
    "sections/statistics.js",
    "sections/flame.js",
    "sections/steps.js",
    "sections/heat.js",
    "sections/ranks.js",
    "sections/memory.js",
    "sections/open.js",
    "sections/notes.js",
    "sections/cards.js",
    "main.js",
);

/// JSON that cannot end its `script` element. A `<` occurs only in strings, where an escape means the same.
pub(crate) fn embeddable(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

pub(crate) fn write(data: &Value, output: &mut impl Write) -> io::Result<()> {
    let code = MODULES.lines().filter(|line| !line.starts_with("import "));
    let script: Vec<_> = code.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect();
    let mut rest = FRAME;
    for (slot, content) in
        [("{style}", STYLE), ("{data}", &embeddable(data)), ("{script}", &script.join("\n"))]
    {
        let (before, after) = rest.split_once(slot).expect("index.html has each slot, in this order");
        write!(output, "{before}{content}")?;
        rest = after;
    }
    output.write_all(rest.as_bytes())
}
