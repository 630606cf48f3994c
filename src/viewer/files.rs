//! The pages' files. Those in vendor/ are unchanged copies from the `@xterm` packages on npm.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

const PAGE: &str = "text/html; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const LICENSES: &str = concat!(
    include_str!("vendor/LICENSE-xterm.txt"),
    "\n",
    include_str!("vendor/LICENSE-addon-unicode11.txt")
);

/// The path, type and content of each.
type Files = &'static [(&'static str, &'static str, &'static str)];

pub const PASSWORD: Files =
    &[("/", PAGE, include_str!("page/ask.html")), ("/ask.js", SCRIPT, include_str!("page/ask.js"))];

const COMMON: Files = &[
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/dom.js", SCRIPT, include_str!("page/dom.js")),
];

pub const VIEW: Files = &[
    ("/", PAGE, include_str!("page/index.html")),
    ("/style.css", STYLE, include_str!("page/style.css")),
    ("/main.js", SCRIPT, include_str!("page/main.js")),
    ("/api.js", SCRIPT, include_str!("page/api.js")),
    ("/attention.js", SCRIPT, include_str!("page/attention.js")),
    ("/colours.js", SCRIPT, include_str!("page/colours.js")),
    ("/commands.js", SCRIPT, include_str!("page/commands.js")),
    ("/keyboard.js", SCRIPT, include_str!("page/keyboard.js")),
    ("/list.js", SCRIPT, include_str!("page/list.js")),
    ("/output.js", SCRIPT, include_str!("page/output.js")),
    ("/password.js", SCRIPT, include_str!("page/password.js")),
    ("/questions.js", SCRIPT, include_str!("page/questions.js")),
    ("/screen.js", SCRIPT, include_str!("page/screen.js")),
    ("/session.js", SCRIPT, include_str!("page/session.js")),
    ("/stream.js", SCRIPT, include_str!("page/stream.js")),
    ("/vendor/xterm.css", STYLE, include_str!("vendor/xterm.css")),
    ("/vendor/xterm.mjs", SCRIPT, include_str!("vendor/xterm.mjs")),
    ("/vendor/addon-unicode11.mjs", SCRIPT, include_str!("vendor/addon-unicode11.mjs")),
    ("/vendor/LICENSE", "text/plain; charset=utf-8", LICENSES),
];

pub fn routes(files: Files) -> Router {
    files.iter().chain(COMMON).fold(Router::new(), |router, &(path, kind, content)| {
        router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], content) }))
    })
}
