//! Reading a skill's file, which is a resource like any other.

use std::any::Any;

use futures::future::BoxFuture;
use schemars::{Schema, SchemaGenerator};

use super::{Data, Produced, Result, Shim, param::Params, shim::Body};
use crate::manifest::{Code, SkillFile};

impl Code for SkillFile {
    fn output_schema(&self, _: &mut SchemaGenerator) -> Option<Schema> {
        None
    }

    fn has_completers(&self) -> bool {
        false
    }

    fn shim(&'static self) -> Box<dyn Any> {
        Box::new(Shim::of(self))
    }
}

impl Body for SkillFile {
    fn is_plain(&self) -> bool {
        false
    }

    fn start<'call>(&self, _: Params<'call>) -> BoxFuture<'call, Result<Produced>> {
        let data = String::from_utf8(self.bytes.into())
            .map_or_else(|it| Data::Bytes(it.into_bytes()), Data::Text);
        Box::pin(std::future::ready(Ok(data.into())))
    }
}
