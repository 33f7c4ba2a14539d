//! tensord from Rust with rmp-serde: cargo run -- [HOST:PORT]

use serde::{Deserialize, Serialize};
use std::error::Error;
use std::io::{BufReader, Write};
use std::net::TcpStream;

#[derive(Serialize, Deserialize)]
struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    #[serde(with = "serde_bytes")]
    data: Vec<u8>,
}

#[derive(Serialize)]
struct Request<'a> {
    inputs: &'a [&'a Tensor],
}

#[derive(Deserialize)]
struct Reply {
    outputs: Vec<Tensor>,
}

#[derive(Deserialize)]
struct Refusal {
    code: String,
    message: String,
}

/// The outer error is the connection's, the inner one the daemon's.
fn call(
    stream: &mut BufReader<TcpStream>,
    op: &str,
    inputs: &[&Tensor],
) -> Result<Result<Tensor, Refusal>, Box<dyn Error>> {
    // Plain `to_vec` would send structs as arrays, without their keys.
    let request = rmp_serde::to_vec_named(&(0, 1, op, [Request { inputs }]))?;
    stream.get_mut().write_all(&request)?;
    match rmp_serde::from_read::<_, (u8, u32, Option<Refusal>, Option<Reply>)>(stream)? {
        (_, _, Some(refusal), _) => Ok(Err(refusal)),
        (_, _, None, Some(mut reply)) => Ok(Ok(reply.outputs.remove(0))),
        _ => Err("a reply with neither error nor result".into()),
    }
}

fn tensor(shape: &[usize], values: &[f32]) -> Tensor {
    Tensor {
        dtype: "float32".into(),
        shape: shape.into(),
        data: values.iter().flat_map(|x| x.to_le_bytes()).collect(),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:7654".into());
    let mut stream = BufReader::new(TcpStream::connect(address)?);

    let a = tensor(&[2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let b = tensor(&[3, 2], &[0.5, 8.0, 9.0, 10.0, 11.0, 12.25]);

    let product = call(&mut stream, "matmul", &[&a, &b])?.map_err(|refusal| refusal.message)?;
    let values: Vec<f32> = product
        .data
        .chunks_exact(4)
        .map(|x| f32::from_le_bytes([x[0], x[1], x[2], x[3]]))
        .collect();
    println!("{} {:?} {:?}", product.dtype, product.shape, values);

    if let Err(refusal) = call(&mut stream, "add", &[&a, &b])? {
        println!("{}: {}", refusal.code, refusal.message);
    }
    Ok(())
}
