//! The housekeeping jobs.

use crate::http::fault::Answer;
use crate::http::input::List;
use crate::http::page::Page;
use crate::http::route::{Accepted, Call};
use crate::jobs::JobRun;

pub async fn runs(call: Call, List(paging, _): List) -> Answer<Page<JobRun>> {
    let (after, wanted) = (paging.after()?, paging.wanted());
    Ok(paging.cut(call.api.stored(move |store| store.job_runs(after, wanted)).await?, |run| run.id))
}

pub async fn trigger(call: Call, (): ()) -> Answer<Accepted<JobRun>> {
    let (name, jobs) = (call.named("a job")?, call.api.jobs.clone());
    call.api.command(move |_, _| Ok(jobs.trigger(name)?)).await.map(Accepted)
}
