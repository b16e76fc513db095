//! Values from a subject's JSON Schemas and URI templates.

use values::{Template, Values};

pub fn schema(input: &[u8]) {
    match serde_json::from_slice(input) {
        Ok(schema) => Values::new(&schema).iter().for_each(values),
        Err(_) => {
            Template::new(&String::from_utf8_lossy(input), &Default::default()).iter().for_each(|template| {
                drop((
                    template.plain(),
                    template.boundaries(),
                    template.draw(&mut protocol::model::Choices::Bytes(input)),
                ))
            })
        }
    }
}

fn values(values: &Values) {
    let schema = values.schema();
    assert!(schema.accepts(values.plain()));
    assert!(values.boundaries().iter().all(|value| schema.accepts(value)));
    assert!(values.near_misses().iter().all(|miss| !schema.accepts(&miss.value)));
    assert!(values::samples(0, 4, |choices| values.draw(choices)).all(|value| schema.accepts(&value)));
}
