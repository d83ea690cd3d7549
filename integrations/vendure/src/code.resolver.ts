import { Args, Mutation, Resolver } from "@nestjs/graphql";
import {
  ActiveOrderService,
  Allow,
  Ctx,
  type Order,
  OrderService,
  Permission,
  RequestContext,
  Transaction,
  UserInputError,
} from "@vendure/core";
import { type CodeResult, CodeService } from "./code.service";

@Resolver()
export class CodeResolver {
  constructor(
    private readonly codes: CodeService,
    private readonly activeOrders: ActiveOrderService,
    private readonly orders: OrderService,
  ) {}

  @Transaction()
  @Mutation()
  @Allow(Permission.UpdateOrder, Permission.Owner)
  async applyCouponryCode(@Ctx() ctx: RequestContext, @Args("code") code: string): Promise<CodeResult> {
    return this.codes.apply(ctx, await this.activeOrder(ctx), code);
  }

  @Transaction()
  @Mutation()
  @Allow(Permission.UpdateOrder, Permission.Owner)
  async removeCouponryCode(@Ctx() ctx: RequestContext, @Args("code") code: string): Promise<CodeResult> {
    return this.codes.remove(ctx, await this.activeOrder(ctx), code);
  }

  private async activeOrder(ctx: RequestContext): Promise<Order> {
    const { id } = await this.activeOrders.getActiveOrder(ctx, undefined, true);
    const withLines = await this.orders.findOne(ctx, id);
    if (!withLines) throw new UserInputError("error.order-could-not-be-determined-or-created");
    return withLines;
  }
}
