//! The two ways in which a rule says no.

/// A well-formed request that a rule refuses. Its name in snake case is its stable code.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    thiserror::Error,
    strum::IntoStaticStr,
    strum::VariantNames,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("The template has ended.")]
    TemplateEnded,
    #[error("The template is a draft; rewrite it, or publish it first.")]
    NotPublished,
    #[error("The template is published, so its terms never change; replace it, or end it.")]
    AlreadyPublished,
    #[error("The campaign has another template in this currency; replace that one.")]
    CurrencyTaken,
    #[error("A campaign may have 200 templates; create the next as a campaign of its own.")]
    TooManyVersions,
    #[error("Other templates have joined this draft's campaign; rewrite it instead.")]
    FirstOfCampaign,
    #[error("It has changed since that version; read it again.")]
    VersionChanged,
    #[error("This needs approval, so only an owner may do it.")]
    NeedsOwner,
    #[error("A draft must be published by an owner who did not write it.")]
    OwnDraft,
    #[error("Support staff may grant only the templates that are marked for them.")]
    NotForSupport,
    #[error("A customer cannot use their own referral code.")]
    OwnReferral,
    #[error("A referral code is only for a customer who has not ordered here before.")]
    NotANewCustomer,
    #[error("An issuer may have 50 automations that have not ended, and one referral scheme in each currency.")]
    TooManyAutomations,
    #[error("The automation has ended.")]
    AutomationEnded,
    #[error("The customer has 100 rewards of this automation waiting already.")]
    TooManyRewards,
    #[error("The customer is in the offer's control group.")]
    ControlGroup,
    #[error("An offer with a control group can have no codes, since whoever typed one might be turned away.")]
    CodesAndControlGroup,
    #[error("The template has no control group, or is a draft.")]
    NoControlGroup,
    #[error("The template is paused.")]
    TemplatePaused,
    #[error("The template has not started yet.")]
    NotStarted,
    #[error("The template cannot be claimed; its coupons come from grants, files and codes.")]
    NotClaimable,
    #[error("The template has no stock left.")]
    SoldOut,
    #[error("The customer has had as much of this offer as it allows.")]
    CustomerLimitReached,
    #[error("The customer has no such coupon.")]
    CouponNotFound,
    #[error("The coupon has expired.")]
    CouponExpired,
    #[error("The coupon is held for another order.")]
    CouponHeld,
    #[error("The coupon has been spent.")]
    CouponRedeemed,
    #[error("The coupon was revoked.")]
    CouponRevoked,
    #[error("The coupon is for another currency than the cart's.")]
    CurrencyMismatch,
    #[error("The cart has nothing that the coupon would take money off.")]
    NoEligibleLines,
    #[error("The cart is below the coupon's minimum spend.")]
    BelowMinSpend,
    #[error("The cart has too few units for this offer.")]
    BelowMinQuantity,
    #[error("The cart has earned something free, which is not in it yet.")]
    GiftDue,
    #[error("The cart's tags do not meet the offer's.")]
    NotEligible,
    #[error("The offer does not run on this day, or at this hour.")]
    OutsideSchedule,
    #[error("The offer has a limit for each customer, so the customer must be known.")]
    CustomerRequired,
    #[error("Another discount applies in its place.")]
    NotStackable,
    #[error("Its units, or the order, have as many discounts as they may.")]
    TooManyDiscounts,
    #[error(
        "The cart's lines would have more than 30,000 discounts between them; split the order, or stack fewer offers."
    )]
    OrderTooLarge,
    #[error("The cart is too small to use it up, so it was not picked from the wallet. It can still be named.")]
    WouldLoseValue,
    #[error("What is left of the template's budget does not cover the discount.")]
    BudgetExhausted,
    #[error("There is no such code.")]
    CodeNotFound,
    #[error("The code has been used.")]
    CodeUsed,
    #[error("The code has expired.")]
    CodeExpired,
    #[error("A template that has not ended has this code already.")]
    CodeTaken,
    #[error("The total is not the one that was expected.")]
    PriceChanged,
    #[error("An order may be amended 100 times; refund it, and sell again.")]
    TooManyAmendments,
    #[error("The hold has lapsed, and what it held is no longer to be had.")]
    HoldExpired,
    #[error("The order has a newer hold.")]
    HoldReplaced,
    #[error("The hold was released.")]
    HoldReleased,
    #[error("The order is confirmed already; only a refund or an amendment can change it.")]
    OrderAlreadyConfirmed,
    #[error("The order was voided; use another order id.")]
    OrderVoided,
    #[error("Only a confirmed redemption can be refunded or amended; release or replace a hold instead.")]
    OrderNotConfirmed,
    #[error("More would be returned than the order has left.")]
    RefundExceedsOrder,
    #[error(
        "A shop, and the platform, may each have 10,000 automatic templates that have not ended, which list up to 1,000,000 SKUs in all; end one first."
    )]
    TooManyAutomatic,
    #[error("A shop, and the operator, may each have 20 webhooks; delete one first.")]
    TooManyWebhooks,
    #[error("A shop, and the platform, may each have 1,000 keys; revoke one first.")]
    TooManyKeys,
    #[error("A shop, and the platform, may each have 1,000 people; remove one first.")]
    TooManyPeople,
    #[error("A shop may have 5,000 files of one kind that are unfinished, or are dry runs of the last 7 days.")]
    TooManyFiles,
    #[error("A shop, and the platform, may each have 5 forecasts running; wait for one to finish.")]
    TooManyForecasts,
    #[error("A shop may have 50,000 locations; delete one first.")]
    TooManyLocations,
    #[error("A customer may follow 5,000 shops; unfollow one first.")]
    TooManyFollows,
    #[error("Sign-in by text message is not set up here.")]
    SignInOff,
    #[error("The report of a dry run is kept for 7 days; upload the file again.")]
    ReportExpired,
    #[error("A shop with this id already exists.")]
    ShopExists,
    #[error("Somebody has this email already, here or at another shop.")]
    EmailTaken,
    #[error("This is the last operator key with no expiry; create another before revoking it.")]
    LastOperatorKey,
    #[error("This list of customers was already sent for this template; add repeat=true to distribute it again.")]
    DuplicateDistribution,
    #[error("Only a dry run can be started, for 7 days, and not once it is cancelled; upload the file again.")]
    NotStartable,
    #[error("Only a distribution that is still scheduled can be given another time.")]
    NotScheduled,
    #[error("Only a distribution that has completed with `unserved` rows can be finished.")]
    NothingToFinish,
    #[error("This guest was merged into another account already.")]
    AlreadyMerged,
}

impl Refusal {
    pub const CODES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    /// Whether it is about who asks, and not about what is asked.
    pub fn is_about_the_caller(self) -> bool {
        matches!(self, Self::NeedsOwner | Self::OwnDraft | Self::NotForSupport)
    }

    pub fn code(self) -> &'static str {
        self.into()
    }
}

/// A field whose value makes no sense beside the others, or beside what is stored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {reason}")]
pub struct Invalid {
    pub field: String,
    pub reason: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { field: field.into(), reason: reason.into() }
    }
}

/// Either way of saying no.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

/// The schema that lists every code is added where the problems are defined.
pub(crate) fn reference_to_codes() -> utoipa::openapi::Ref {
    utoipa::openapi::Ref::from_schema_name("ErrorCode")
}
