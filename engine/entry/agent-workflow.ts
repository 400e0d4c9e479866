/** The saga that tools with `approval` need on a worker. */
export { toolApproval } from '../agent/approval-saga';
