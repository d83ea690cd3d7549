import { Module } from "@medusajs/framework/utils";
import { checkSettings } from "./check-settings";
import { COUPONRY_MODULE } from "./name";
import { CouponryService } from "./service";

export default Module(COUPONRY_MODULE, { service: CouponryService, loaders: [checkSettings] });
