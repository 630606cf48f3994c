//! Masking all the text in a reply.

use policy::secrets::Secrets;
use serde::Serialize;
use serde::de::DeserializeOwned;
use term::error::{Error, Result};

use super::Reply;

/// The picture in a screenshot is left alone: it must be drawn from a masked screen.
pub fn mask_reply(secrets: &Secrets, result: Result<Reply>) -> Result<Reply> {
    match result {
        Ok(Reply::Screenshot(mut shot)) => {
            let content = std::mem::take(&mut shot.content);
            shot = mask(secrets, shot)?;
            shot.content = content;
            Ok(shot.into())
        }
        Ok(reply) => mask(secrets, reply),
        Err(mut error) => {
            for text in error.screen.iter_mut().chain(&mut error.advice).chain([&mut error.message]) {
                secrets.mask_in_place(text);
            }
            Err(error)
        }
    }
}

/// It goes by the serialized form, so that a field which is added later is covered too.
pub fn mask<T: Serialize + DeserializeOwned>(secrets: &Secrets, data: T) -> Result<T> {
    let failed = |_| Error::from_panic(&"a reply could not be masked");
    let mut value = serde_json::to_value(&data).map_err(failed)?;
    if secrets.mask_json(&mut value) { serde_json::from_value(value).map_err(failed) } else { Ok(data) }
}
