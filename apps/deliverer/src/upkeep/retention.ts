import type { DelivererContext } from '../context.ts';
import type { Duty } from './duties.ts';

export const retentionDuties = (_context: DelivererContext): Duty[] => [];
