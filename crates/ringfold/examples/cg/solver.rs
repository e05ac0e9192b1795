//! The method of conjugate gradients. Residuals are relative to the source's norm.

use anyhow::{Result, ensure};
use ringfold::{Communicator, Complex};

use crate::Field;
use crate::operator::Laplacian;

pub const MOST_ITERATIONS: usize = 10_000;

/// The solution, and the residual before each iteration and after the last. Collective.
pub fn conjugate_gradient(
    comm: &mut Communicator,
    operator: &mut Laplacian,
    source: &Field,
    tolerance: f64,
) -> Result<(Field, Vec<f64>)> {
    let (mut solution, mut image) = (vec![Complex::ZERO; source.len()], source.clone());
    let (mut residual, mut direction) = (source.clone(), source.clone());
    let source_norm2 = comm.norm2(source)?;
    let (mut norm2, mut history) = (source_norm2, Vec::new());
    loop {
        history.push((norm2 / source_norm2).sqrt());
        if has_converged(&history, tolerance)? {
            return Ok((solution, history));
        }
        operator.apply(comm, &direction, &mut image)?;
        let step = norm2 / comm.dot(&direction, &image)?.re;
        add_scaled(&mut solution, step, &direction);
        add_scaled(&mut residual, -step, &image);
        let previous = std::mem::replace(&mut norm2, comm.norm2(&residual)?);
        for (direction, residual) in direction.iter_mut().zip(&residual) {
            *direction = residual + norm2 / previous * *direction;
        }
    }
}

/// Whether the last of some residuals is small enough. It is an error if none ever will be.
pub fn has_converged(history: &[f64], tolerance: f64) -> Result<bool> {
    let relative = history[history.len() - 1];
    if relative <= tolerance {
        return Ok(true);
    }
    ensure!(relative.is_finite(), "the residual is {relative}; check the mass and the tolerance");
    ensure!(history.len() <= MOST_ITERATIONS, "no convergence in {MOST_ITERATIONS} iterations");
    Ok(false)
}

/// The residual from applying the operator afresh, which the iteration only estimates. Collective.
pub fn true_residual(
    comm: &mut Communicator,
    operator: &mut Laplacian,
    source: &Field,
    solution: &Field,
) -> Result<f64> {
    let mut residual = source.clone();
    operator.apply(comm, solution, &mut residual)?;
    add_scaled(&mut residual, -1.0, source);
    Ok((comm.norm2(&residual)? / comm.norm2(source)?).sqrt())
}

fn add_scaled(sum: &mut Field, factor: f64, term: &Field) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
}
