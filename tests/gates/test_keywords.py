import random

import pytest

from gates.inbound.keywords import keyword_of
from gates.inbound.keywords.language import FILES, languages
from gates.inbound.keywords.patterns import Parser
from gates.inbound.keywords.spelling import names_in, tokens_of
from gates.inbound.keywords.wording import screen
from gates.text.cleaning import fold, words
from tests.support.build import policy

POLICY = policy()
FOOTER = "Reply STOP to unsubscribe. If you no longer want these emails, tell us."


def kind(text):
    return keyword_of(text, POLICY)


@pytest.mark.parametrize(
    "word",
    [
        "stop",
        "stopall",
        "unsubscribe",
        "cancel",
        "end",
        "quit",
        "revoke",
        "arrêt",
        "baja",
        "sair",
        "descadastrar",
        "stopp",
        "abmelden",
    ],
)
def test_a_stop_keyword_counts_however_it_is_typed(word):
    wide = "".join(chr(ord(letter) + 0xFEE0) if letter.isascii() else letter for letter in word)
    for text in (f"{word.upper()}?!", f"\t({word.title()}) ✋\n", " ".join(word), "\u200b".join(word), wide):
        assert kind(text) == "stop", text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Start!", "start"),
        ("un stop", "start"),
        ("YES.", "yes"),
        ("Help?", "help"),
        ("hi, info please", "help"),
        ("Ayuda, gracias", "help"),
        ("(aide)", "help"),
        ("Ajuda, por favor", "help"),
        ("Hilfe bitte", "help"),
        ("VOLTAR", "yes"),
        ("Starten", "yes"),
    ],
)
def test_the_other_keywords_count_as_a_whole_message(text, expected):
    assert kind(text) == expected


@pytest.mark.parametrize("text", ["yes?", "Start?", "yes at noon", "start on Monday", "strat", "help with a refund"])
def test_nothing_less_than_the_keyword_opts_in_or_asks_for_help(text):
    assert kind(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Hello, stop, thank you so much",
        "QUIT\nGreta Lind",
        "Kindly quit messaging this phone",
        "The boiler is fixed, so don't text us again",
        "I'd rather not get your weekly offers",
        "Strike my number from your mailing list",
        "I rescind my consent",
        "just leave us alone",
        "Your alerts wake the baby. Switch them off.",
        "Another message and I'll sue",
        "Why won't you stop texting me?",
        "plz dnt msg me anymor",
        "Dejen ya de enviarnos publicidad",
        "no kiero recibir sus promos",
        "Exclúyanme de sus listas",
        "Nous ne souhaitons plus recevoir vos offres",
        "arretez de mecrire",
        "Ôtez mon numéro de vos fichiers",
        "No autorizo que me sigan contactando",
        "Opt me out of whatever this is",
        "Tragt mich überall aus",
        "Hört auf, mich vollzutexten",
        "Quítenme de estos envíos",
        "Borren mi wsp de su lista",
        "jveux plus de vos msg",
        "Agradecia que não me voltassem a incomodar",
        "vcs podem parar d me mandar promo",
        "Risquem o meu telemóvel das vossas listas",
        "Não pretendo voltar a receber os vossos alertas",
        "Revogo a minha autorização",
        "Hoeren Sie gefaelligst auf, uns anzuschreiben",
        "Wir wünschen künftig keinerlei Werbenachrichten",
        "Ihr dürft uns nicht länger kontaktieren",
        "Streicht unsere Rufnummer aus der Kundenkartei",
        "Von euch wollen wir nie wieder etwas lesen",
    ],
)
def test_ordinary_wording_opts_out(text):
    assert kind(text) == "stop"


@pytest.mark.parametrize(
    "text",
    [
        "Hi, you reached the wrong person",
        "sorry, I'm not Ingrid",
        "Se confundieron de teléfono",
        "Erreur de numéro",
        "Enganaram-se no destinatário",
        "Ihr habt euch wohl verwählt",
    ],
)
def test_a_wrong_number_notice_opts_out(text):
    assert kind(text) == "stop"


@pytest.mark.parametrize(
    "text",
    [
        "Cancel Thursday's visit",
        "Could we stop in around four?",
        "Please cancel",
        "Stop the massages until my back heals",
        "Take me off the standby list",
        "Don't send the spare part",
        "I'm not Italian",
        "Paren en la gasolinera",
        "Ya no me mandan los avisos",
        "Arrêtez le chantier",
        "Vous ne m'écrivez plus ?",
        "Vocês não me enviam mais os avisos",
        "Quando chega SMS eu confirmo",
        "Tirem-me da lista de convidados",
        "Wieso kriege ich keine Erinnerungen mehr?",
        "Ihr schickt uns keine Angebote mehr",
        "Wir brauchen nichts mehr, danke",
        "Melden Sie uns vom Schwimmen ab",
        "Lasst uns in Ruhe nachdenken",
    ],
)
def test_the_same_words_about_something_else_do_not(text):
    assert kind(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Never stop the alerts",
        "I don't want you to stop texting me",
        "If I unsubscribe, do I keep my points?",
        "No dejen de escribirme",
        "Je ne veux pas me désabonner",
        "Não deixem de enviar os alertas",
        "Bitte die Erinnerungen nicht abschalten",
    ],
)
def test_an_opt_out_that_is_denied_or_supposed_is_none(text):
    assert kind(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Stop texting me after 10pm",
        "No me escriban hasta el lunes",
        "Ne m'écrivez pas tôt",
        "Não mandem SMS antes das 8",
        "Sonntags bitte keine SMS mehr",
    ],
)
def test_a_limit_on_when_we_write_is_no_opt_out(text):
    assert kind(text) is None


def test_refusing_calls_opts_out_unless_texts_are_still_wanted():
    assert kind("Quit phoning me") == "stop"
    assert kind("Quit phoning me, texts are better") is None


@pytest.mark.parametrize(
    "quoted",
    [
        f"\n\n> {FOOTER}\n> Unsubscribe",
        "\n\nOn 3 March, Clinic <desk@example.com>\nwrote:\nUnsubscribe",
        "\r\n\r\n-----Original Message-----\r\nUnsubscribe",
        "\n\nEl 3 de marzo, Clínica escribió:\nDarse de baja",
        "\n\nLe 3 mars, Clinique a écrit :\nSe désabonner",
        "\n-- \nAnn's Bakery\nUnsubscribe",
    ],
)
def test_only_the_customers_part_of_an_email_counts(quoted):
    assert kind("Noon suits me" + quoted) is None
    assert kind("Cancel" + quoted) == "stop"
    assert kind("Start" + quoted) == "start"


def test_an_answer_below_the_quotation_counts():
    assert kind(f"On 3 March, Clinic wrote:\n> {FOOTER}\n\nNo further emails, please.") == "stop"


@pytest.mark.parametrize("text", [FOOTER, "Loved “Want no more texts? Tell us.”", "A aimé « Se désabonner »"])
def test_our_own_words_sent_back_are_no_opt_out(text):
    assert kind(text) is None


def test_an_operators_phrases_are_literal_whole_messages_in_any_script():
    custom = policy(gates={"opt_out": {"phrases": ["Отписаться", "配信停止", "बंद", "🛑", "a.*"]}})
    for text in ("ОТПИСАТЬСЯ!", "配信停止。", "बंद", " 🛑 "):
        assert keyword_of(text, custom) == "stop"
    for text in ("как отписаться", "बाद", "👍", "", "anything"):
        assert keyword_of(text, custom) is None


def test_no_text_raises():
    pieces = [*sorted(set(words(str(list(FILES))))), *"\n'*\"(>#@-\x00\ud800\u0301ﷺ²" * 40]
    chance = random.Random(1)
    for _ in range(1000):
        text = chance.choice(["", " "]).join(chance.choices(pieces, k=chance.randrange(12)))
        assert kind(text) in (None, "stop", "start", "yes", "help")


@pytest.mark.parametrize(
    ("refusal", "near_miss"),
    [
        ("Please switch off every alert to this phone", "Can I stop my plan by SMS?"),
        ("Quiero el fin de toda comunicación", "¿Puedo suspender la línea por SMS?"),
        ("Inutile de continuer à m'écrire", "Arrêtez le prélèvement et confirmez par SMS"),
        ("Exijo o fim de qualquer contato", "Não chegam mais notificações"),
        ("A partir de hoje não quero mais SMS", "Hoje não quero mais SMS"),
        ("Ab heute will ich keine SMS mehr", "Heute will ich keine SMS mehr"),
        ("Könnt ihr die Nachrichten mal lassen", "Kann ich per SMS kündigen?"),
        ("Für mich dann keine dummen Rabatt-SMS mehr", "Ich habe seit Montag keine Nachrichten mehr bekommen"),
    ],
)
def test_a_word_of_ending_opts_out_only_if_it_ends_our_messages_for_good(refusal, near_miss):
    assert kind(refusal) == "stop"
    assert kind(near_miss) is None


def a_wording(pattern, chance):
    for slot in pattern:
        if slot.optional and chance.random() < 0.7:
            continue
        choice = chance.choice(["xyzzy", "Zoë"] if slot.inverted else [*sorted(slot.words), *slot.phrases])
        yield from [choice] if isinstance(choice, str) else a_wording(choice, chance)


def test_the_screen_hides_no_wording():
    """Each pattern's own words, typed in the ways that a reading allows for."""
    chance, matched = random.Random(1), 0
    typed = {
        "^": [""], "$": [""], "Name": ["Zoë", "Ann's"], "Other": ["xyzzy"], "0": ["7", "(202)", "14:30", "555-0143"],
        ".": [".", "!?", "\n", ", .", "\r\n"], ",": [",", "-", "--", "😀", ";)"],
    }  # fmt: skip
    for language in languages():
        matchers = language.certain, language.likely, language.vague
        for pattern in [pattern for matcher in matchers for pattern in matcher.patterns] * 2:
            ways = (typed.get(word, [word, word, word.upper(), word + word[-1]]) for word in a_wording(pattern, chance))
            text = "".join(chance.choice(each) + chance.choice([*" " * 9, "/", "\t", "\u2028"]) for each in ways)
            read = language.speller.words(tokens_of(fold(text), names_in(text)))
            if any(matcher.spans(read) for matcher in matchers):
                matched += 1
                assert language in screen().suspects(fold(text)), text
    assert matched > 1000
    assert screen().suspects("hi, do you have anything on friday?") == ()


@pytest.mark.parametrize("filler", ["fine ", "\n", "a'", "\u0301\u0316"], ids=ascii)
def test_an_opt_out_is_found_at_the_end_of_the_largest_message(filler):
    assert kind(filler * (130_000 // len(filler.encode())) + ". Never text us again") == "stop"


def test_patterns_combine_lists_endings_options_and_wildcards():
    parser = Parser({"pet": ["cat", "guinea pig"]}, {"s": ["", "s"]})
    matcher = parser.matcher(["feed+s the? !no* <pet>"])
    assert matcher.spans(["ann", "feeds", "the", "old", "guinea", "pig"]) == [(1, 6)]
    assert matcher.spans(["feed", "no", "cat"]) == matcher.spans(["feed", ".", "cat"]) == []


OURS = "See you at noon. Want no more texts? To unsubscribe, reply STOP."


@pytest.mark.parametrize(
    "form",
    [
        "Liked “{}”",
        "Removed a heart from “{}”",
        '\u200a\u200b👍\u200b to "\u200a{}\u200a"\u200a',
        "Gefällt „{}“",
        "„{}“ mit Ha ha markiert",
        "A ajouté un « J’aime » à « {} ».",
        "N’a pas aimé « {} »",
        "Usunął serce z “{}”",
        "nem kedveli: „{}”",
        "Понравилось «{}»",
        "Vond ‘{}’ leuk",
        "Gillade ”{}”",
        "“{}”に「いいね」と応答",
        "赞了「{}」",
        "‘{}’을(를) 좋아함",
        "Curtiu “{}…",
    ],
)
@pytest.mark.parametrize("ours", [OURS, 'Hi!\nDon\'t want these texts? Send "STOP"', "Unsubscribe: x.example/u"])
def test_a_reaction_in_any_language_is_no_opt_out(form, ours):
    assert kind(form.format(ours)) is None


@pytest.mark.parametrize(
    "text",
    [
        f"STOP “{OURS}”",
        f"“{OURS}” STOP",
        f"Liked “{OURS}”\nStop texting me",
        f"«{OURS}» Arrêtez de m'écrire",
        "“Your order is ready, or pick Monday instead.” Please stop.",
        'Stop "See you soon"',
        '"STOP"',
        '"Stop texting me."',
        'I said "STOP"',
        'I told you: "Never text me again!"',
        'Take me off your "mailing list"',
        "I don't want 'em. Stop textin' me",
    ],
)
def test_an_opt_out_counts_beside_a_quotation_or_as_one(text):
    assert kind(text) == "stop"


@pytest.mark.parametrize("text", ['Cancel "Morning Yoga"', 'Remove "blue cotton shirt"', f"Yes “{OURS}”"])
def test_a_keyword_about_what_is_quoted_is_none(text):
    assert kind(text) is None


@pytest.mark.parametrize("text", ["/start", "/start ref_42-a", "/start@ShopBot", "/START@shop_bot stop"])
def test_telegrams_start_opts_in_only_a_contact_who_is_opted_out(text):
    assert kind(text) == "yes"


def test_telegrams_other_commands_count_with_the_bots_name():
    assert [kind(text) for text in ("/stop@ShopBot", "/help@ShopBot", "/startle", "/menu")] == [
        "stop",
        "help",
        None,
        None,
    ]


def test_an_ignored_keyword_is_an_ordinary_word_where_it_stands_alone():
    custom = policy(gates={"opt_out": {"ignore": ["Cancel", "QUIT", "info", "opt out", "arrêt"]}})
    for text in ("CANCEL!", "/cancel", "quit please", "Quit. Thanks, Ann", "Info please", "Opt-out", "ARRET"):
        assert kind(text) and keyword_of(text, custom) is None, text
    for text in ("STOP", "end", "Quit texting me", "Cancel. Never text me again", "cancel these alerts"):
        assert keyword_of(text, custom) == "stop", text


@pytest.mark.parametrize("word", ["stop", "STOP!", "ｓｔｏｐ", "/stop"])
def test_stop_cannot_be_ignored(word):
    with pytest.raises(Exception, match="can't have STOP"):
        policy(gates={"opt_out": {"ignore": ["cancel", word]}})


@pytest.mark.parametrize(
    "start, line",
    [
        ("On 3 March, Clinic wrote:\n", f"> {FOOTER}\n"),
        ("-----Original Message-----\n", f"Use the café instead. {FOOTER}\n"),
        ("W dniu 3.03.2026 o 10:00, Klinika <desk@example.com> pisze:\n", f"{FOOTER}\n"),
        ("Od: Klinika <desk@example.com>\n", f"{FOOTER}\n"),
        ("", "We could do Monday instead.\n"),
    ],
)
def test_the_top_of_a_mebibyte_of_mail_decides(start, line):
    mail = "\n\n" + start + line * (2**20 // len(line))
    assert [kind(top + mail) for top in ("STOP", "Cancel", "Wrong number", "Noon suits me")] == [*["stop"] * 3, None]


def test_the_language_that_knows_most_words_decides_what_two_of_them_read():
    assert kind("parar de mandar SMS") == "stop"
    assert kind("Vocês não precisam parar de mandar SMS") is None
    assert kind("Obrigado pela atenção de vocês, mas stop texting me") == "stop"
