//! A recording as an animated GIF.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::Path;
use std::time::Duration;

use term::error::{Code, Error, Result};
use term::screen::{Animation, Screen, Size};
use tokio_util::sync::CancellationToken;

use super::frames::{Frames, at_speed, check_speed, unreadable};
use super::line::Change;

/// Output within this time makes one frame.
const FRAME: Duration = Duration::from_millis(30);
/// Output with no gap this long is part of one drawing, so its frame goes on, up to `LONGEST_FRAME`.
const GAP: Duration = Duration::from_millis(4);
const LONGEST_FRAME: Duration = Duration::from_millis(100);
/// How long the last screen stays before the GIF starts again.
const LAST_FRAME: Duration = Duration::from_secs(2);
const LONGEST_GIF: Duration = Duration::from_secs(7 * 24 * 3600);

/// Writes `gif` whole or not at all, and tells `progress` each new percentage. It blocks.
pub fn render(
    cast: &Path,
    gif: &Path,
    speed: f64,
    stop: &CancellationToken,
    mut progress: impl FnMut(u64),
) -> Result<()> {
    check_speed(speed)?;
    // This also saves the second recording in `render *.cast`.
    if !gif.extension().is_some_and(|it| it.eq_ignore_ascii_case("gif")) {
        return Err(Error::invalid(format!("The file to write must end in .gif, not be {}.", gif.display())));
    }
    let mut file = File::open(cast).map_err(|cause| unreadable(cast, cause))?;
    let (size, count) = measure(Frames::new(cast, &file), speed, stop)?;
    file.rewind().map_err(|cause| unreadable(cast, cause).with_advice("Give a file, not a pipe."))?;

    let unwritable = |cause| Error::io(format_args!("write {}", gif.display()), cause);
    let folder = gif.parent().filter(|it| *it != "").unwrap_or(Path::new("."));
    // It has no name, so nothing is left if the process dies.
    let mut drawn = tempfile::tempfile_in(folder).map_err(unwritable)?;
    let mut animation = Animation::new(BufWriter::new(&drawn), size)?;
    let (mut frames, mut screen) = (Frames::new(cast, &file), Screen::new(size, 0));
    let (mut began, mut last) = (Duration::ZERO, Duration::ZERO);
    // A recording that is still being written may since have outgrown `size`.
    for done in 0..count {
        check_stop(stop)?;
        let Some((at, change)) = frames.next_frame()? else { break };
        let at = at_speed(at, speed);
        if at >= began + if at >= last + GAP { FRAME } else { LONGEST_FRAME } {
            animation.show(screen.snapshot(), began)?;
            began = at;
        }
        last = at;
        match change {
            Change::Output(text) => screen.feed(text.as_bytes()),
            Change::Size(new) => screen.resize(new.unwrap_or(size)),
        }
        // These would pile up.
        screen.take_answers();
        screen.take_scrolled();
        if (done + 1) * 100 / count > done * 100 / count {
            progress((done + 1) * 100 / count);
        }
    }
    screen.end_frame();
    animation.show(screen.snapshot(), began)?;
    animation.finish(last + LAST_FRAME)?.flush().map_err(unwritable)?;
    let mut staged =
        tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).map_err(unwritable)?;
    drawn.rewind().and_then(|()| std::io::copy(&mut drawn, staged.as_file_mut())).map_err(unwritable)?;
    staged.persist(gif).map(drop).map_err(|failure| unwritable(failure.error))
}

/// Checks the whole file. Gives a size that holds each of its screens, and the number of its changes.
fn measure(mut frames: Frames<'_>, speed: f64, stop: &CancellationToken) -> Result<(Size, u64)> {
    let (mut most, mut count) = (Size { cols: Size::MIN, rows: Size::MIN }, 0);
    while let Some((at, change)) = frames.next_frame()? {
        check_stop(stop)?;
        count += 1;
        if at_speed(at, speed) > LONGEST_GIF {
            return Err(frames.line_error("at this speed it comes over a week after the start"));
        }
        if let Change::Size(size) = change {
            let wanted = || format!("it must give a width and a height, from {} to {}", Size::MIN, Size::MAX);
            let size = size.ok_or_else(|| frames.line_error(&wanted()))?;
            most = Size { cols: most.cols.max(size.cols), rows: most.rows.max(size.rows) };
        }
    }
    Ok((most, count))
}

fn check_stop(stop: &CancellationToken) -> Result<()> {
    if stop.is_cancelled() { Err(Error::new(Code::Aborted, "Stopped. No GIF was written.")) } else { Ok(()) }
}
