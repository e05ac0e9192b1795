//! One thread drives four ranks, each with two calls in flight.

use ringfold::{Communicator, InPlace, Op, Operation, Request, Result, Settings, Shares};

fn main() -> Result<()> {
    let mut ranks = Communicator::threads(4, &Settings::default())?;
    let (mut norms, mut panels) = (Vec::new(), Vec::new());
    for comm in &mut ranks {
        let own = vec![comm.rank() as f64; 1000];
        let norm = [own.iter().map(|x| x * x).sum::<f64>()];
        norms.push(comm.start(norm, |norm| Operation::all_reduce(InPlace, norm, Op::Sum))?);
        let buffers = (own, vec![0.0; 4000]);
        panels.push(
            comm.start(buffers, |(own, all)| Operation::all_gather(&*own, all, Shares::Even))?,
        );
    }
    let (panels, norms) = (Request::wait_all(panels)?, Request::wait_all(norms)?);
    for ((_, panel), [norm]) in panels.iter().zip(norms) {
        assert_eq!(panel.iter().map(|x| x * x).sum::<f64>(), norm);
    }
    println!("every rank has the whole panel, and its norm");
    Ok(())
}
