mod brute_force;
mod limits;
mod weka;
