import type { Orm } from '@sendwell/store/db/prisma';

export const readFrameOrigins = async (prisma: Orm, project_id: string) =>
  (await prisma.portalSettings.findUnique({ where: { project_id } }))?.frame_origins ?? [];

export async function saveFrameOrigins(prisma: Orm, project_id: string, frame_origins: string[]): Promise<void> {
  await prisma.portalSettings.upsert({
    where: { project_id },
    create: { project_id, frame_origins },
    update: { frame_origins },
  });
}
