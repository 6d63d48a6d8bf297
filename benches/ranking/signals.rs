//! Prints the ranker's signals for a tree as JSON, for `fit.py`.

use std::error::Error;
use std::io::{BufWriter, Write};

fn main() -> Result<(), Box<dyn Error>> {
    let root = std::env::args_os().nth(1).ok_or("usage: ranking-signals TREE")?;
    let tree = bugs::source::Tree::open(root.as_ref())?;
    let mut output = BufWriter::new(std::io::stdout().lock());
    serde_json::to_writer(&mut output, &bugs::surface::dump_signals(&tree)?)?;
    Ok(output.flush()?)
}
