import type { SettlementListener } from '../attempt-log.ts';
import type { DelivererContext } from '../context.ts';
import type { Duty } from './duties.ts';

export const startStats = (_context: DelivererContext): { listener: SettlementListener; duty: Duty } => ({
  listener() {},
  duty: { name: 'stats', everyMs: 5000, run: async () => {} },
});
