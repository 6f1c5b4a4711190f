import type { Express } from 'express';
import type { ApiContext } from '../context.ts';
import type { RouteTable } from '../routes.ts';

export function mountAdmin(_context: ApiContext, _app: Express, _routes: RouteTable): void {}
