//! Reuses fork servers between the runs of one case.

use std::sync::Mutex;

use etio_process::Case;

use crate::error::Result;
use crate::executor::Executor;
use crate::fork_server::ForkServer;
use crate::messages::Plan;

/// Fork servers for one case and one plan, opened as they are needed.
pub(crate) struct Pool<'a> {
    pub(crate) executor: &'a Executor<'a>,
    case: &'a Case,
    plan: Plan,
    idle: Mutex<Vec<ForkServer<'a>>>,
}

impl<'a> Pool<'a> {
    pub(crate) fn new(executor: &'a Executor, case: &'a Case, plan: Plan) -> Self {
        Self { executor, case, plan, idle: Mutex::default() }
    }

    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut ForkServer) -> Result<R>) -> Result<R> {
        let idle = self.idle.lock().ok().and_then(|mut idle| idle.pop());
        let mut server =
            idle.map_or_else(|| ForkServer::open(self.executor, self.case, &self.plan), Ok)?;
        let result = work(&mut server)?;
        if let Ok(mut idle) = self.idle.lock() {
            idle.push(server);
        }
        Ok(result)
    }
}
