//! The page's files. Those in vendor/ are unchanged copies from the `@xterm` packages on npm.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const LICENSES: &str = concat!(
    include_str!("vendor/LICENSE-xterm.txt"),
    "\n",
    include_str!("vendor/LICENSE-addon-unicode11.txt")
);

const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/style.css", STYLE, include_str!("page/style.css")),
    ("/main.js", SCRIPT, include_str!("page/main.js")),
    ("/api.js", SCRIPT, include_str!("page/api.js")),
    ("/attention.js", SCRIPT, include_str!("page/attention.js")),
    ("/commands.js", SCRIPT, include_str!("page/commands.js")),
    ("/dom.js", SCRIPT, include_str!("page/dom.js")),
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

pub fn routes() -> Router {
    FILES.iter().fold(Router::new(), |router, &(path, kind, content)| {
        router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], content) }))
    })
}
