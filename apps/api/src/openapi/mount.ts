import type { Express } from 'express';
import type { RouteTable } from '../routes.ts';

export function mountOpenApi(_app: Express, _routes: RouteTable): void {}
