//! A naive model of orders. It keeps no counter: stock, budget and used codes are counted from its lists whenever they
//! are wanted, and a refused request is undone by throwing a copy away.

pub struct ModelTemplate {
    pub amount_off: i64,
    pub stock: Option<usize>,
    pub per_customer_limit: Option<usize>,
    pub budget: Option<i64>,
    pub restore_on_refund: bool,
}

pub const TEMPLATES: [ModelTemplate; 2] = [
    ModelTemplate {
        amount_off: 300,
        stock: Some(3),
        per_customer_limit: Some(1),
        budget: Some(750),
        restore_on_refund: true,
    },
    ModelTemplate { amount_off: 200, stock: None, per_customer_limit: Some(2), budget: None, restore_on_refund: false },
];

/// Each code's text, its template, and whether it is single-use.
pub const CODES: [(&str, usize, bool); 4] =
    [("SHOP", 0, false), ("ONCE", 0, true), ("SITE", 1, false), ("SOLO", 1, true)];

/// Every cart is one line of this many units.
pub const UNITS: i64 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CouponState {
    Free,
    Held,
    Spent,
    Revoked,
    Voided,
}

#[derive(Clone, Debug)]
pub struct Coupon {
    pub template: usize,
    pub customer: usize,
    pub state: CouponState,
    pub from_code: Option<usize>,
    /// Whether it goes if its hold ends unconfirmed.
    is_voidable: bool,
    is_revocation_due: bool,
    was_restored: bool,
    /// Whether its order has it through the shared code that issued it.
    is_use_of_shared_code: bool,
}

/// What an order names of one template.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pick {
    pub coupon: Option<usize>,
    pub code: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HoldState {
    Held,
    /// It has lapsed, and has given back what it took.
    Swept,
    Ended,
    Confirmed,
}

#[derive(Clone, Debug)]
pub struct Hold {
    pub order: usize,
    pub customer: usize,
    pub unit_price: i64,
    pub picks: [Pick; 2],
    pub until: i64,
    pub state: HoldState,
    pub coupons: Vec<usize>,
    pub units_returned: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub now: i64,
    pub coupons: Vec<Coupon>,
    pub holds: Vec<Hold>,
}

impl Model {
    /// `None` is a refusal, and then nothing has changed.
    pub fn attempt<T>(&mut self, change: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut copy = self.clone();
        change(&mut copy).inspect(|_| *self = copy)
    }

    pub fn owned(&self, template: usize, customer: Option<usize>) -> usize {
        let counts = |coupon: &&Coupon| !matches!(coupon.state, CouponState::Revoked | CouponState::Voided);
        let of_template = self.coupons.iter().filter(|coupon| coupon.template == template).filter(counts);
        of_template.filter(|coupon| customer.is_none_or(|customer| coupon.customer == customer)).count()
    }

    pub fn discount_out(&self, template: usize) -> i64 {
        let active = self.holds.iter().filter(|hold| matches!(hold.state, HoldState::Held | HoldState::Confirmed));
        let using = active.filter(|hold| hold.coupons.iter().any(|coupon| self.coupons[*coupon].template == template));
        using.map(|hold| TEMPLATES[template].amount_off * (UNITS - hold.units_returned) / UNITS).sum()
    }

    pub fn user_of(&self, code: usize) -> Option<usize> {
        let mut issued = self.coupons.iter().filter(|coupon| CODES[code].2 && coupon.from_code == Some(code));
        issued.find(|coupon| coupon.state != CouponState::Voided).map(|coupon| coupon.customer)
    }

    pub fn issue(&mut self, template: usize, customer: usize, from_code: Option<usize>) -> Option<usize> {
        let has_room = |limit: Option<usize>, owner| limit.is_none_or(|limit| self.owned(template, owner) < limit);
        let terms = &TEMPLATES[template];
        (has_room(terms.stock, None) && has_room(terms.per_customer_limit, Some(customer))).then_some(())?;
        let (state, is_voidable) = (CouponState::Free, from_code.is_some());
        self.coupons.push(Coupon {
            template,
            customer,
            state,
            from_code,
            is_voidable,
            is_revocation_due: false,
            was_restored: false,
            is_use_of_shared_code: false,
        });
        Some(self.coupons.len() - 1)
    }

    pub fn revoke(&mut self, coupon: usize) {
        let coupon = &mut self.coupons[coupon];
        match coupon.state {
            CouponState::Free => coupon.state = CouponState::Revoked,
            CouponState::Held => coupon.is_revocation_due = true,
            _ => {}
        }
    }

    /// Gives the index of the hold, which is an old one for a repeat.
    pub fn hold(&mut self, mut new: Hold) -> Option<usize> {
        if let Some(index) =
            self.holds.iter().position(|hold| hold.order == new.order && hold.state != HoldState::Ended)
        {
            let old = &self.holds[index];
            let is_live = old.state == HoldState::Held && old.until > self.now;
            let is_same = (old.customer, old.unit_price, old.picks) == (new.customer, new.unit_price, new.picks);
            match old.state {
                _ if is_same && (is_live || old.state == HoldState::Confirmed) => return Some(index),
                HoldState::Confirmed => return None,
                _ => {}
            }
            let kept: Vec<_> = new.picks.iter().filter_map(|pick| pick.coupon).filter(|_| is_live).collect();
            self.end(index, HoldState::Ended, &kept);
        }
        new.coupons = self.take(new.customer, new.picks)?;
        self.holds.push(new);
        Some(self.holds.len() - 1)
    }

    pub fn confirm(&mut self, index: usize) -> Option<()> {
        self.lapse(index);
        let mut hold = self.holds[index].clone();
        match hold.state {
            HoldState::Ended => return None,
            HoldState::Confirmed => return Some(()),
            HoldState::Held => {}
            HoldState::Swept => {
                for pick in &mut hold.picks {
                    let voided = pick.coupon.take_if(|coupon| self.coupons[*coupon].state == CouponState::Voided);
                    pick.code = pick.code.or(voided.and_then(|coupon| self.coupons[coupon].from_code));
                }
                hold.coupons = self.take(hold.customer, hold.picks)?;
            }
        }
        for coupon in &hold.coupons {
            (self.coupons[*coupon].state, self.coupons[*coupon].is_voidable) = (CouponState::Spent, false);
        }
        (self.holds[index].state, self.holds[index].coupons) = (HoldState::Confirmed, hold.coupons);
        Some(())
    }

    pub fn lapse(&mut self, index: usize) {
        if self.holds[index].state == HoldState::Held && self.holds[index].until <= self.now {
            self.end(index, HoldState::Swept, &[]);
        }
    }

    pub fn release(&mut self, index: usize) {
        if matches!(self.holds[index].state, HoldState::Held | HoldState::Swept) {
            self.end(index, HoldState::Ended, &[]);
        }
    }

    /// Gives what is paid back.
    pub fn refund(&mut self, index: usize, units: i64) -> Option<i64> {
        let hold = &mut self.holds[index];
        (hold.state == HoldState::Confirmed && hold.units_returned + units <= UNITS).then_some(())?;
        hold.units_returned += units;
        let mut paid = hold.unit_price * UNITS;
        for coupon in &hold.coupons {
            let coupon = &mut self.coupons[*coupon];
            paid -= TEMPLATES[coupon.template].amount_off;
            let may_return = coupon.is_use_of_shared_code || !coupon.is_revocation_due;
            if hold.units_returned == UNITS && TEMPLATES[coupon.template].restore_on_refund && may_return {
                coupon.state = if coupon.is_use_of_shared_code { CouponState::Voided } else { CouponState::Free };
                coupon.was_restored = true;
            }
        }
        Some(paid * units / UNITS)
    }

    fn end(&mut self, index: usize, state: HoldState, kept: &[usize]) {
        let hold = &mut self.holds[index];
        for number in hold.coupons.iter().filter(|_| hold.state == HoldState::Held) {
            let coupon = &mut self.coupons[*number];
            coupon.state = match () {
                () if coupon.is_revocation_due => CouponState::Revoked,
                () if coupon.is_voidable && !kept.contains(number) => CouponState::Voided,
                () => CouponState::Free,
            };
        }
        hold.state = state;
    }

    /// A single-use code brings along the coupon that a refund has left with somebody else.
    fn move_restored(&mut self, pick: Pick, customer: usize) -> Option<()> {
        let is_movable = |it: &Coupon| it.from_code == pick.code && it.was_restored && it.state == CouponState::Free;
        let number = self
            .coupons
            .iter()
            .position(is_movable)
            .filter(|number| pick.coupon.is_none_or(|named| named == *number))?;
        let template = self.coupons[number].template;
        let has_room =
            TEMPLATES[template].per_customer_limit.is_none_or(|limit| self.owned(template, Some(customer)) < limit);
        has_room.then(|| self.coupons[number].customer = customer)
    }

    fn take(&mut self, customer: usize, picks: [Pick; 2]) -> Option<Vec<usize>> {
        let mut taken = Vec::new();
        for (template, pick) in picks.into_iter().enumerate().filter(|(_, pick)| *pick != Pick::default()) {
            let user = pick.code.and_then(|code| self.user_of(code));
            if user.is_some_and(|user| user != customer) {
                self.move_restored(pick, customer)?;
            }
            let is_usable = |number: &usize| {
                let coupon = &self.coupons[*number];
                (coupon.template, coupon.customer, coupon.state) == (template, customer, CouponState::Free)
            };
            let coupon = match (pick.coupon, (0..self.coupons.len()).find(is_usable)) {
                (Some(named), _) => Some(named).filter(is_usable)?,
                (None, Some(own)) => own,
                (None, None) if user.is_some() => return None,
                (None, None) => self.issue(template, customer, pick.code)?,
            };
            let spent = self.discount_out(template) + TEMPLATES[template].amount_off;
            TEMPLATES[template].budget.is_none_or(|budget| spent <= budget).then_some(())?;
            let held = &mut self.coupons[coupon];
            held.state = CouponState::Held;
            held.is_use_of_shared_code =
                held.from_code.is_some_and(|code| !CODES[code].2 && (held.is_voidable || pick.code == Some(code)));
            taken.push(coupon);
        }
        Some(taken)
    }
}
