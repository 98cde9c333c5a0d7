//! The console's files, embedded in the binary. They hold no data, so anyone may load them.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! embed {
    ($($name:literal)*) => { &[$((concat!("/console/", $name), include_str!($name))),*] };
}

const FILES: &[(&str, &str)] = embed! {
    "icon.svg" "styles/frame.css" "styles/pages.css" "styles/parts.css"
    "api.js" "dialog.js" "dom.js" "facts.js" "language.js" "live.js" "main.js" "parts.js" "plot.js" "route.js"
    "time.js" "words.js"
    "pages/alerts.js" "pages/board.js" "pages/dead-letters.js" "pages/flight.js" "pages/jobs.js" "pages/pipeline.js"
    "pages/requests.js" "pages/resources.js" "pages/reviews.js"
};

pub(super) fn router() -> Router {
    let files = FILES.iter().copied().chain([("/", include_str!("index.html"))]);
    files.fold(Router::new(), |router, (path, text)| {
        router.route(path, get(move || async move { ([(CONTENT_TYPE, media_type(path))], text) }))
    })
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    }
}
