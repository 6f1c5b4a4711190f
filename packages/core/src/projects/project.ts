import { hash, randomBytes } from 'node:crypto';
import { DAY } from '../time.ts';
import type { Plan } from './schemas.ts';

export interface Project {
  id: string;
  name: string;
  plan: Plan;
  created_at: Date;
}

/** Work that finished before this moment is hidden from the project. */
export const historyCutoff = (project: Project, now: number) =>
  new Date(now - project.plan.history_retention_days * DAY);

export const isHidden = (row: { finished_at: Date | null }, project: Project, now: number) =>
  row.finished_at !== null && row.finished_at < historyCutoff(project, now);

export const newApiKey = () => `sw_${randomBytes(32).toString('base64url')}`;

/** Keys are long and random, so a fast hash is enough. */
export const hashApiKey = (key: string) => hash('sha256', key, 'hex');
