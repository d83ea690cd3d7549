export const COUPONRY_MODULE = "couponry";
