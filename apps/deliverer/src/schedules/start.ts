import type { DelivererContext } from '../context.ts';
import type { Duty } from '../upkeep/duties.ts';

export const startSchedules = (_context: DelivererContext): Duty[] => [];
