import type { Express } from 'express';
import type { ApiContext } from '../context.ts';

export function mountQstash(_context: ApiContext, _app: Express): void {}
