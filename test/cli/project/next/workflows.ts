import { defineSaga, waitFor } from 'stepkey/workflow';
import { delivered, payout as released } from '../workflows';

export { delivered };

/** It no longer pays before it waits. */
export const payout = defineSaga({ ...released.definition, run: () => waitFor(delivered) });
