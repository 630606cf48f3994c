//! Waiting for a title or a bell.

use std::sync::Arc;

use regex::Regex;
use term::error::Result;

use super::Io;
use super::search::Search;
use crate::protocol::{ClientView, Said, Wait};

pub struct Cues {
    title: Option<Arc<Regex>>,
    bell: bool,
    /// What the client was last told.
    told: Said,
    only_new: bool,
}

impl Cues {
    pub async fn new(io: &impl Io, request: &Wait, client: &ClientView) -> Result<Self> {
        let title = Search::compile(io, request.title.clone()).await?;
        let told = client.last_status.as_ref().map(|told| told.said.clone()).unwrap_or_default();
        Ok(Self { title, bell: request.bell, told, only_new: request.only_new })
    }

    pub fn are_met(&self, io: &impl Io) -> bool {
        self.met(io).is_some_and(|is_new| is_new || !self.only_new)
    }

    /// If one is met, whether that is new to the client.
    pub fn met(&self, io: &impl Io) -> Option<bool> {
        if self.title.is_none() && !self.bell {
            return None;
        }
        let (title, has_rung, count) = io.with_state(|state| {
            let announced = state.screen.announced();
            (state.screen.title().to_owned(), announced.alert.is_some(), announced.count)
        });
        let was_titled = |regex: &Regex| self.told.title.as_ref().is_some_and(|told| regex.is_match(told));
        let by_title =
            self.title.as_ref().filter(|regex| regex.is_match(&title)).map(|regex| !was_titled(regex));
        by_title.max((self.bell && has_rung).then_some(count != self.told.count))
    }
}
