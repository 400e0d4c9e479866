import type { Database } from './database';
import { startSaga } from './sagas';

/**
 * The reconciler starts any recorded saga that has no workflow, and a workflow that it starts is nobody's child. So
 * its first visit is put off by this long, in which the parent starts the child.
 */
const HEAD_START = "interval '30 seconds'";

/** As `startSaga`, for a saga whose workflow a parent is about to start. */
export const startForParent = (db: Database, start: Parameters<typeof startSaga>[1]): ReturnType<typeof startSaga> =>
  db.transaction(async (sql) => {
    const found = await startSaga(sql, start);
    if (found.created)
      await sql.rows(`UPDATE :schema.sagas SET due_at = due_at + ${HEAD_START} WHERE id = $1`, [found.saga.id]);
    return found;
  });
