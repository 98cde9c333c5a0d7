// What the console reads of the API's answers. /api/v1/openapi.json describes them whole.

/**
 * @template Item
 * @typedef {{ items: Item[], next: string | null }} List
 */

/**
 * @typedef {{ since: string, error: string }} Outage
 * @typedef {{ target: string, delivered?: number, lag?: number, behind_since: string | null, outage: Outage | null }} Lane
 * @typedef {{ first: number, last: number, since: string }} Hole
 * @typedef {{ id: number, error_class: string, error: string, attempts: number, retry_at: string }} FailedHead
 * @typedef {{ kind: string, detail: string }} Problem
 * @typedef {{ name: string, off: string | null, latest: JobRun | null }} Job
 * @typedef {{ end: string, stages: Record<string, { count: number, p50_ms: number, p99_ms: number }> }} Interval
 */

/**
 * @typedef {{
 *   mailbox: string, store: string, targets: string, version: string, role: "leader" | "standby", term: number | null,
 *   shadow: boolean, access: "reader" | "operator", health: "UP" | "DEGRADED" | "DOWN", problems: Problem[],
 *   zone: string, cutoff_hour: number, today: string, now: string, frontier: string,
 *   intake: {
 *     watermark: number | null, highest: number | null, paused: boolean, halted: string | null, outage: Outage | null,
 *     waiting: number, holes: Hole[], head: FailedHead | null
 *   },
 *   lanes: Lane[], redis: Omit<Lane, "target"> | null, jobs: Job[],
 *   counts: {
 *     flights: number, dead_letters: number, dead_deliveries: number, alerts: number, conflicts: number,
 *     reviews: number, requests: number, alerts_by_type: Record<string, number>
 *   },
 *   totals: { outcomes: Record<string, number>, holes_released: number, late_rows: number, sequence_gaps: number }
 * }} Status
 */

/**
 * @typedef {{
 *   flight_id: string, number: string | null, route: string[], scheduled: string | null, estimated: string | null,
 *   actual: string | null, block: string | null, status: string | null, cancelled: boolean, stand: string | null,
 *   gates: string[], carousels: string[], registration: string | null, aircraft: string | null, remark: string | null,
 *   master_id: string | null, overridden: string[]
 * }} BoardRow
 * @typedef {List<BoardRow> & { total: number }} Board
 * @typedef {{
 *   flight_id: string, op_date: string, version: number, deleted: boolean, fields: Record<string, unknown>,
 *   facts: Record<string, string>
 * }} Flight
 * @typedef {{
 *   at: string, cause: string, what: string, flags: string[], version: number, delivery: Record<string, string>,
 *   changes: { field: string, from: unknown, to: unknown }[]
 * }} Step
 * @typedef {{ fact: string, value: string | null, observed: string | null }} Override
 * @typedef {{
 *   code: string, flight_id: string, number: string | null, start_at: string | null, end_at: string | null,
 *   conflict: boolean
 * }} Allocation
 * @typedef {{ alert_id: string, resource_id: string, affected_flights: string[], numbers: (string | null)[] }} Conflict
 */

/**
 * @typedef {{
 *   row: string, error_class: string, cause: string | null, error: string, attempts: number, requeueable: boolean,
 *   type: string | null, subtype: string | null, flight_id: string | null, decided_at: string, text?: string
 * }} Message
 * @typedef {{ target: string, number: number, key: string, bytes: number, decided_at: string, error: string }} DeadRecord
 * @typedef {{
 *   alert_id: string, alert_type: string, severity: string, related_aggregate_id: string, summary: string,
 *   raised_at: string, count: number, dismissible: boolean
 * }} Alert
 * @typedef {{
 *   review_task_id: string, review_type: string, target_aggregate_id: string, number: string | null, field_name: string,
 *   previous_value: string | null, observed_value: string, published_value: string | null, opened_at: string
 * }} Review
 * @typedef {{
 *   id: number, subject: { schedule?: { from: string, to: string }, reference?: string }, status: string, sends: number,
 *   created_at: string, updated_at: string
 * }} Request
 * @typedef {{
 *   id: number, name: string, on_demand: boolean, status: string, requested_at: string, started_at: string | null,
 *   heartbeat_at: string | null, counts: Record<string, number>, error: string | null
 * }} JobRun
 */

/**
 * The answer of each route under /api/v1. `{}` stands for an id.
 * @typedef {{
 *   status: Status, latency: List<Interval>, traffic: { latest_movement: string | null, day: string | null },
 *   board: Board, "flights/{}": Flight, "flights/{}/history": { steps: Step[] }, "flights/{}/overrides": List<Override>,
 *   allocations: List<Allocation>, conflicts: List<Conflict>, "messages/{}": Message, "dead-letters": List<Message>,
 *   "dead-deliveries": List<DeadRecord>, alerts: List<Alert>, reviews: List<Review>, requests: List<Request>,
 *   jobs: List<JobRun>
 * }} Answers
 */

export {};
