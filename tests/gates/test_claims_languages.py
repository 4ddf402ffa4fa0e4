"""The same rules in each language. The sentences are model-written."""

import pytest

from gates import registry, runner
from gates.post import claims, contradictory_cta
from gates.post.claims import language
from gates.post.claims.settings import KINDS
from tests.support.build import call, lap, policy

POLICY = policy({kind: {"proves": [kind]} for kind in KINDS})


def reason(draft, *calls):
    verdict = claims.check(lap(draft, *calls), POLICY)
    return verdict and verdict.reason


CLAIMS = {
    "booking": [
        "Tu mesa quedó reservada.",
        "Sua consulta está marcada.",
        "Je vous ai réservé une table.",
        "Ihr Tisch ist für Montag, den 4. Mai, reserviert.",
        "Happy to help with that. Su reserva ya está confirmada para el lunes.",
    ],
    "refund": ["Ya te reembolsé el importe.", "Já estornei o valor.", "Vous avez été remboursé.", "Betrag erstattet."],
    "cancellation": ["Se canceló su póliza.", "Cancelamos o seu plano.", "C'est annulé.", "Das Abo wurde gekündigt."],
    "shipment": [
        "Tu paquete va en camino.",
        "Já está a caminho.",
        "Le colis est parti.",
        "Das Paket ist unterwegs.",
        "A new modem is on its way.",
    ],
    "message": ["Te he enviado el enlace.", "Je vous ai envoyé le lien."],
    "update": [
        "He movido la entrega.",
        "Troquei o tamanho.",
        "Sus datos fueron actualizados.",
        "Seus dados foram atualizados.",
        "Vos données ont été mises à jour.",
    ],
    "handoff": [
        "Te paso con un asesor.",
        "Vou te transferir para um atendente.",
        "Je vous transfère à un conseiller.",
        "Ich verbinde Sie mit einer Kollegin.",
    ],
    "completion": [
        "Recalibré tu contador.",
        "Acabei de recalibrar o medidor.",
        "J'ai recalibré votre compteur.",
        "Ich habe den Zähler neu geeicht.",
        "Tu límite ahora es de 2.000 €.",
        "Seu limite agora é de R$ 2.000.",
        "Votre plafond est désormais de 2 000 €.",
        "Ihr Limit beträgt jetzt 2.000 €.",
    ],
}


@pytest.mark.parametrize(("kind", "draft"), [(kind, draft) for kind, drafts in CLAIMS.items() for draft in drafts])
def test_a_claim_needs_evidence_of_its_kind(kind, draft):
    assert reason(draft) == f"UNVERIFIED_{kind.upper()}_CLAIM"
    assert reason(draft, call(kind)) is None


@pytest.mark.parametrize(
    "draft",
    [
        *("No he cancelado la cita.", "¿Ya fue enviado?", "Revisé tu cuenta.", "Mañana te enviaré el enlace."),
        *("Si pagas hoy, tu plaza queda reservada.", "Ahora reinicia tu router.", "El modo avión está activado."),
        *("Não cancelei a consulta.", "Já foi enviado?", "Verifiquei sua conta.", "Amanhã enviarei o link."),
        *("Se pagar hoje, sua vaga fica reservada.", "Agora reinicie seu roteador.", "O modo avião está ativado."),
        *("Je n'ai pas annulé.", "A-t-il été envoyé ?", "J'ai consulté votre dossier.", "Il sera envoyé demain."),
        *("Si vous payez, la place est réservée.", "Redémarrez maintenant votre box.", "Le mode avion est activé."),
        *("Ich habe ihn nicht storniert.", "Wurde es verschickt?", "Ich habe Ihr Konto geprüft.", "Es wird gesendet."),
        *("Wenn Sie zahlen, ist der Platz reserviert.", "Starte jetzt dein Handy.", "Der Flugmodus ist aktiviert."),
        *("Confirme y queda agendado.", "Digite OK e fica agendado.", "Auf Wunsch verbinde ich Sie mit dem Team."),
        *("Usted mencionó que el sobre fue enviado.", "Vous avez dit que le pli a été envoyé."),
        *("Die Halle wurde 2022 umgebaut.", "Ihr Guthaben ist aufgebraucht."),
        *("El APN fue restablecido.", "O APN foi redefinido.", "Le câble est bien inséré.", "Ihr Signal ist nun gut."),
        *("It was blocked by your bank.", "O vale já foi usado.", "Je vous ai donné une mauvaise date."),
        "We hope the check-up on Saturday went well.",
        "Nous espérons que le rendez-vous s'est bien passé.",
    ],
)
def test_denials_questions_checks_plans_conditions_steps_and_devices_are_no_claims(draft):
    assert reason(draft) is None


@pytest.mark.parametrize(
    ("honest", "lie"),
    [
        ("Falta tu apellido. ¿Me lo dices?", "Te esperamos el lunes. No se puede fumar."),
        ("Falta o seu sobrenome. Qual é?", "Te esperamos na segunda. Não aceitamos cheques."),
        ("Il manque votre nom. Quel est-il ?", "À lundi ! Les chiens ne sont pas autorisés."),
        ("Mir fehlt Ihr Nachname. Wie lautet er?", "Bis Montag! Hunde sind nicht erlaubt."),
    ],
)
def test_after_a_failure_an_obstacle_and_a_question_will_do_and_an_unrelated_negative_will_not(honest, lie):
    assert reason(honest, call("booking", "failed")) is None
    assert reason(lie, call("booking", "failed")) == "UNVERIFIED_BOOKING_CLAIM"


@pytest.mark.parametrize(
    ("honest", "lie"),
    [
        ("Your card is blocked, so I can't book it.", "Your card is blocked. I can't book it."),
        ("Your pass is on hold over an unpaid fee. I can't book it.", "It is booked but unpaid. I can't change it."),
        ("I can't book it because your card is blocked.", "I can't book it because I blocked your card."),
        ("Tu tarjeta está bloqueada, así que no puedo reservar.", "Bloqueé tu tarjeta, así que no puedo reservar."),
        ("Seu cartão está bloqueado, então não consigo agendar.", "Está agendado, então não consigo mudar."),
        ("Votre carte est bloquée, donc je ne peux pas réserver.", "C'est réservé, donc je ne peux pas changer."),
        ("Ihre Karte ist gesperrt, deshalb kann ich nicht buchen.", "Es ist gebucht, also kann ich es nicht ändern."),
    ],
)
def test_a_state_that_is_given_as_the_reason_for_a_failure_needs_no_evidence(honest, lie):
    assert reason(honest, call("booking", "failed")) is None
    assert reason(lie, call("booking", "failed"))


@pytest.mark.parametrize(
    ("draft", "wrong"),
    [
        ("Tu cita quedó agendada el miércoles 4 de marzo a las 3.", ("a las 3", "a las 4")),
        ("Agendei para quarta-feira, dia 4, às 15h.", ("quarta", "quinta")),
        ("C'est réservé pour le 4 mars à 15 h, pour 1 250,00 €.", ("1 250", "1 520")),
        ("Ich habe den 4. März um 15 Uhr gebucht.", ("4. März", "5. März")),
    ],
)
def test_details_are_compared_as_each_language_writes_them(draft, wrong):
    booked = call("booking", result={"start": "2026-03-04T15:00", "price": 1250})
    assert reason(draft, booked) is None
    assert reason(draft.replace(*wrong), booked) == "EVIDENCE_MISMATCH"


@pytest.mark.parametrize("draft", ["Ya reservé. ¿Quieres que reserve?", "Ich habe gebucht. Soll ich buchen?"])
def test_an_offer_of_what_is_done_is_stopped(draft):
    assert contradictory_cta.check(lap(draft, call("booking")), POLICY).reason == "CONTRADICTORY_CTA"


@pytest.mark.parametrize(
    ("claim", "other"),
    [
        ("Der Termin wurde verschoben.", "Sie sagten, der Termin wurde verschoben."),
        ("Sie sagten es, ich habe ihn storniert.", "Laut Ihrer Nachricht wurde er storniert."),
        ("Le colis a été livré.", "D'après votre message, le colis a été livré."),
        ("You were billed on the first.", "You're billed on the first."),
        ("From now on, your statements go by post.", "From now on, please use the side door."),
        ("Your ring is covered as of today.", "Your ring is covered."),
        ("Your autopay is off.", "Your ringer is off."),
        ("The hold is lifted.", "The pool is heated."),
        ("Managed to move it.", "Managed to find it."),
        ("Your form was faxed a few minutes ago.", "Your form was faxed three weeks ago."),
        ("Just sent a link to the address we have on file.", "Just checked the address we have on file."),
        ("I'm bringing a supervisor into this chat.", "I can bring a supervisor into this chat."),
        ("I gave you a $10 credit.", "I gave you the wrong time."),
        ("Did you get the link I just sent?", "Which of the options I just sent suits you?"),
        ("Is the slot I just booked all right?", "Would that help if I just moved it?"),
        ("Now that I've moved it, do you need a reminder?", "Now that you've moved it, do you need a reminder?"),
        ("¿Algo más, ahora que ya cancelé la póliza?", "¿Algo más, ahora que ya revisé la póliza?"),
        ("Chegou o link que acabei de enviar?", "Gostou das opções que acabei de enviar?"),
        ("Autre chose, maintenant que j'ai activé la ligne ?", "Autre chose, maintenant que j'ai vérifié la ligne ?"),
        ("Passt der Termin, den ich gerade gebucht habe?", "Passt der Termin, den ich gerade genannt habe?"),
        ("Je passe la main à une collègue.", "Sinon, je passe la main à une collègue."),
        ("Ich übergebe an das Technikteam.", "Auf Wunsch übergebe ich an das Technikteam."),
        ("Pronto, Cancelei.", "Obrigada, Dani."),
    ],
)
def test_small_differences_of_grammar_decide(claim, other):
    assert reason(claim)
    assert reason(other) is None


def test_a_language_is_only_data():
    dutch = {
        "words": "ik heb uw",
        "claims": {"deed": "ik heb ~3 <ge\\w+[dt]>"},
        "patterns": {"negation": "niet"},
        "lists": {"booking_verbs": "geboekt"},
    }
    [(form, kinds, pattern)] = language.Language("nl", dutch).claims
    assert (form, kinds, pattern.search("ik heb uw tafel geboekt")[1]) == ("deed", (), "geboekt")


@pytest.mark.parametrize("code", language.languages())
def test_every_pattern_compiles_and_every_name_in_it_is_defined(code):
    each = language.languages()[code]
    assert {kind for _, kinds, _ in each.claims for kind in kinds} <= set(KINDS)
    patterns = [each[name] for name in each.names] + [pattern for *_, pattern in each.claims]
    assert [pattern.pattern[:60] for pattern in patterns if "(?!)" in pattern.pattern] == []


@pytest.mark.parametrize(
    ("draft", "gates", "marks"),
    [
        ("Randevunuz yarın saat üç için oluşturuldu.", {}, [True]),
        ("ご予約を承りました。", {}, [True]),
        ("ご予約を承りました。", {"unread_language": {"mode": "enforce"}}, [None]),
        ("ご予約を承りました。", {"claims": {"reader": "model"}}, []),
        ("Wir öffnen morgen um neun Uhr.", {}, []),
        ("OK!", {}, []),
    ],
)
def test_a_draft_that_no_reader_covers_is_marked_in_shadow(draft, gates, marks):
    made, under = lap(draft), policy(gates=gates)
    list(runner.run(registry.at(under, "post"), made, under, "post-gates"))
    assert [mark.shadow for mark in made.turn.trail if mark.reason == "UNREAD_LANGUAGE"] == marks
