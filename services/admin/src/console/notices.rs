//! What a page says of the action that led to it. The address only picks among these, so a link cannot put words of its own on
//! a page. An action picks by what came of it, and not by what was asked.

pub struct Notice {
    pub words: &'static str,
    /// The banner's class.
    pub tone: &'static str,
}

pub fn named(done: &str) -> Option<Notice> {
    let in_tone = |tone| move |words| Notice { words, tone };
    success(done).map(in_tone("good")).or(surprise(done).map(in_tone("warn")))
}

fn success(done: &str) -> Option<&'static str> {
    Some(match done {
        "created" => "The template is created.",
        "created_before" => "This form had created the template already, so no second one was made.",
        "replaced" => "The template is created. The one that it replaces has ended, and its codes now lead here.",
        "drafted" => "The draft is saved.",
        "rewritten" => "The draft is rewritten.",
        "approval_requested" => "Owners now see that it is waiting for them.",
        "published" => "The template is published.",
        "draft_deleted" => "The draft is deleted.",
        "archived" => "The template is archived. The list shows it only under the status Archived.",
        "unarchived" => "The template is back in the list.",
        "extended" => "The changes are saved. Unused coupons are getting the new end, which takes a moment.",
        "updated" => "The changes are saved.",
        "restocked" => "The stock is added.",
        "funded" => "The budget is raised.",
        "paused" => "The template is paused.",
        "resumed" => "The template is resumed.",
        "ended" => "The template has ended.",
        "granted" => "The coupon is in the customer's wallet.",
        "automation_created" => "The automation is created, and begins with what happens from now on.",
        "automation_paused" => "The automation is paused. Its pending rewards wait.",
        "automation_resumed" => "The automation is resumed.",
        "automation_ended" => "The automation has ended.",
        "retried" => "The rewards are being tried again. Reload the page in a moment.",
        "code_created" => "The code is created.",
        "batch_cancelled" => "The batch is stopped. The codes that it has so far still work.",
        "batch_finished" => "The batch had already finished, so all of its codes work.",
        "code_disabled" => "The code is disabled.",
        "code_revoked" => "The code is disabled, and its row shows how far the revoking of its coupons has come.",
        "coupon_revoked" => "The coupon is revoked.",
        "coupon_held" => "A checkout is holding the coupon. It will be revoked unless that order is confirmed.",
        "merged" => "The other id's coupons and orders now belong to this customer.",
        "location_created" => "The location is added. Customers near it find it within a second.",
        "location_deleted" => "The location is deleted.",
        "webhook_deleted" => "The webhook is deleted.",
        "webhook_replayed" => "Its events from that time on are being sent again.",
        "shop_created" => "The shop is created. Invite its owner, or make it a key.",
        "key_revoked" => "The key is revoked, and whoever used it is signed out.",
        "person_changed" => "The changes are saved, and apply from their next page.",
        "person_removed" => "The person is removed, and is signed out.",
        "password_changed" => "Your password is changed.",
        "totp_on" => "From now on, signing in also takes a code from your app.",
        "totp_off" => "Signing in no longer takes a code.",
        "signed_in_for_file" => "You are signed in again. Start the download once more.",
        "link_asked_for" => "If that email has an account, a link is on its way to it. It works for an hour.",
        "signed_out" => "You are signed out.",
        _ => return None,
    })
}

/// What may not be what was meant.
fn surprise(done: &str) -> Option<&'static str> {
    Some(match done {
        "unchanged" => "You changed nothing, so nothing was saved.",
        "none_extended" => "The changes are saved. No unused coupon ran to the old end, so none gets the new one.",
        "merged_nothing" => "The other id had nothing to move. From now on, it means this customer.",
        "code_moved" => "The code had passed to this template, where it still works. Disable it below to stop it.",
        "person_moved" => "The changes are saved. Their link no longer works, so make them a new one.",
        "nothing_to_replay" => "It has no event from that time on, so nothing is sent again.",
        "replay_waits" => "Its events from that time on will be sent again once you resume it.",
        _ => return None,
    })
}
