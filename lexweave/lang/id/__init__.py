"""Indonesian language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    function_words="""
        yang dan atau tetapi tapi namun serta melainkan sedangkan karena sebab sehingga maka
        jika jikalau kalau apabila bila agar supaya meski meskipun walau walaupun bahwa ketika
        saat sambil sementara setelah sesudah sebelum sejak hingga sampai selama lalu kemudian
        yaitu yakni ialah adalah merupakan maupun bahkan
        di ke dari pada kepada daripada dalam dengan untuk bagi oleh tentang terhadap tanpa
        antara atas bawah melalui menurut sebagai secara seperti demi per sekitar selain
        mengenai
        saya aku kami kita kamu engkau anda kalian ia dia beliau mereka nya ini itu tersebut
        sini situ sana begini begitu demikian sendiri apa apakah siapa mana kapan mengapa
        kenapa bagaimana berapa
        semua segala seluruh setiap tiap para beberapa banyak sedikit berbagai lain lainnya
        masing suatu sesuatu seseorang sebuah seorang sang si satu dua tiga empat lima
        tidak tak bukan belum jangan ya sudah telah sedang masih akan pernah dapat bisa boleh
        harus mau ingin perlu mungkin ada menjadi jadi juga pun pula lagi saja hanya cuma
        sangat amat sekali lebih paling kurang terlalu agak cukup hampir selalu sering
        sekarang kini tadi nanti lah kah
    """,
    sentence_words=SentenceWords(
        prefixes="Bpk Jl Ir Drs Sdr",
        suffixes="dll dsb dst",
    ),
)
