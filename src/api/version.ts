import { PROTOCOL_VERSION } from "../protocol/enums";
import { VERSION } from "../version";
import type { Location } from "./location";

export interface Version {
  q2c: string;
  protocol_version: string;
  home: string;
}

export function version({ root }: Location): Version {
  return { q2c: VERSION, protocol_version: PROTOCOL_VERSION, home: root };
}
