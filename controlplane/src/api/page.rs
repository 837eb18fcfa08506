//! Paging. A token is the key of the last item given, so items that come or go shift nothing.

use tonic::Status;

const SIZE_DEFAULT: u16 = 100;
const SIZE_MAX: u16 = 500;

pub struct Page(u16);

impl Page {
    pub fn of_size(asked: i32) -> Result<Self, Status> {
        match asked {
            ..0 => Err(Status::invalid_argument("page_size must not be negative")),
            0 => Ok(Self(SIZE_DEFAULT)),
            1.. => Ok(Self(u16::try_from(asked).map_or(SIZE_MAX, |asked| asked.min(SIZE_MAX)))),
        }
    }

    /// How many items to fetch: one more than fits, which shows whether another page follows.
    pub fn limit(&self) -> u16 {
        self.0 + 1
    }

    /// Cuts what was fetched down to the page, and returns the next page's token.
    pub fn cut<T>(&self, items: &mut Vec<T>, key: impl Fn(&T) -> String) -> String {
        let has_more = items.len() > self.0.into();
        items.truncate(self.0.into());
        items.last().filter(|_| has_more).map(key).unwrap_or_default()
    }
}

pub fn read_token<K>(token: &str, parse: impl FnOnce(&str) -> Option<K>) -> Result<Option<K>, Status> {
    if token.is_empty() {
        return Ok(None);
    }
    parse(token)
        .map(Some)
        .ok_or_else(|| Status::invalid_argument("page_token is not one that this list gave out"))
}
