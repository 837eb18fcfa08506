//! Writes JSON straight to text. Clients poll a few large documents without pause, and building each as a tree
//! first would take most of a simulation's time.

use serde::Serialize;

use super::Answer;
use crate::Response;

/// The inside of an object or a list.
pub struct Document(Vec<u8>);

impl Document {
    pub fn of_object(fill: impl FnOnce(&mut Self)) -> Answer {
        Self::answer(*b"{}", fill)
    }

    pub fn of_list<T>(items: impl IntoIterator<Item = T>, fill: impl Fn(&mut Self, T)) -> Answer {
        Self::answer(*b"[]", |list| list.objects(items, fill))
    }

    pub fn put(&mut self, key: &'static str, value: impl Serialize) -> &mut Self {
        self.key(key);
        // Writing to memory fails only for a map whose keys are not text.
        _ = serde_json::to_writer(&mut self.0, &value);
        self
    }

    /// Adds fields that are JSON already.
    pub fn verbatim(&mut self, fields: &str) -> &mut Self {
        self.separate();
        self.0.extend_from_slice(fields.as_bytes());
        self
    }

    /// Adds fields that are JSON but for each `$`, which stands for `word`. That must need no escaping.
    pub fn template(&mut self, fields: &str, word: &str) -> &mut Self {
        self.separate();
        for (at, part) in fields.split('$').enumerate() {
            self.0.extend_from_slice(if at > 0 { word.as_bytes() } else { b"" });
            self.0.extend_from_slice(part.as_bytes());
        }
        self
    }

    pub fn object(&mut self, key: &'static str, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.key(key);
        self.enclose(*b"{}", fill)
    }

    /// A list with an object for each item.
    pub fn list<T>(
        &mut self,
        key: &'static str,
        items: impl IntoIterator<Item = T>,
        fill: impl Fn(&mut Self, T),
    ) -> &mut Self {
        self.key(key);
        self.enclose(*b"[]", |list| list.objects(items, fill))
    }

    fn answer(brackets: [u8; 2], fill: impl FnOnce(&mut Self)) -> Answer {
        let mut document = Self(Vec::with_capacity(16 << 10));
        document.enclose(brackets, fill);
        let body = String::from_utf8(document.0).map_err(|_| Response::crashed())?;
        Ok(Response { status: 200, content_type: Some("application/json"), body })
    }

    fn objects<T>(&mut self, items: impl IntoIterator<Item = T>, fill: impl Fn(&mut Self, T)) {
        for item in items {
            self.separate();
            self.enclose(*b"{}", |object| fill(object, item));
        }
    }

    fn enclose(&mut self, [open, close]: [u8; 2], fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.0.push(open);
        fill(self);
        self.0.push(close);
        self
    }

    fn key(&mut self, key: &'static str) {
        self.separate();
        for part in ["\"", key, "\":"] {
            self.0.extend_from_slice(part.as_bytes());
        }
    }

    fn separate(&mut self) {
        if !matches!(self.0.last(), Some(b'{' | b'[')) {
            self.0.push(b',');
        }
    }
}
